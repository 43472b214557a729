package postgres

import (
	"encoding/binary"
	"time"
)

// Arguments travel in PostgreSQL's binary format, in which text and bytea are just their bytes.
// These few types need none of pgx's table of codecs, which every daemon would pay for in memory.
const (
	byteaOID  = 17
	bigintOID = 20
	textOID   = 25
)

func bigint(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// interval is microseconds, days and months.
func interval(d time.Duration) []byte {
	return append(bigint(uint64(d.Microseconds())), make([]byte, 8)...)
}

func array(elementOID uint32, elements [][]byte) []byte {
	const dimensions, hasNulls, firstSubscript = 1, 0, 1
	var encoded []byte
	for _, field := range []uint32{dimensions, hasNulls, elementOID, uint32(len(elements)), firstSubscript} {
		encoded = binary.BigEndian.AppendUint32(encoded, field)
	}
	for _, element := range elements {
		encoded = append(binary.BigEndian.AppendUint32(encoded, uint32(len(element))), element...)
	}
	return encoded
}
