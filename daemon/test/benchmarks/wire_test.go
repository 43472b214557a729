package benchmarks

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"strconv"
	"testing"

	"example.com/idgen/protocol"
)

// A reader checks a reply and counts its items. It returns 0 while more bytes are due.
type reader func(reply []byte) (items int, err error)

// exchange is a request, and the way to read its reply.
type exchange struct {
	request []byte
	read    reader
}

// roundTrips makes the exchanges in turn, each with one write and as a rule
// one read. Servers differ only in these bytes, never in how they are driven.
func roundTrips(conn net.Conn, exchanges []exchange) worker {
	buffer, turn := make([]byte, 32<<10), 0
	return worker{step: func() (items int, err error) {
		e := exchanges[turn%len(exchanges)]
		turn++
		_, err = conn.Write(e.request)
		for got := 0; err == nil && items == 0; {
			var n int
			if got == len(buffer) {
				return 0, fmt.Errorf("the reply %.80q does not end", buffer)
			}
			if n, err = conn.Read(buffer[got:]); err == nil {
				got += n
				items, err = e.read(buffer[:got])
			}
		}
		return items, err
	}}
}

// frame is an exchange in the binary protocol, where readBody gets the whole body.
func frame(op protocol.Op, count int, name string, readBody reader) exchange {
	return exchange{protocol.AppendRequest(nil, op, uint32(count), []byte(name)), func(reply []byte) (int, error) {
		if len(reply) < protocol.HeaderSize {
			return 0, nil
		}
		header, err := protocol.ParseReplyHeader(reply)
		body := reply[protocol.HeaderSize:]
		if err != nil || len(body) < header.BodySize {
			return 0, err
		}
		if header.Status != protocol.OK {
			return 0, &protocol.Error{Status: header.Status, Message: string(body)}
		}
		items, err := readBody(body)
		if err == nil && (items < 1 || items > count) {
			err = fmt.Errorf("got %d items for a count of %d", items, count)
		}
		return items, err
	}}
}

// readRuns reads IDs or sequence values.
func readRuns(t *recorder) reader {
	var runs []protocol.Run
	return func(body []byte) (items int, err error) {
		runs, err = protocol.ParseRuns(runs[:0], body, protocol.MaxCount)
		for _, run := range runs {
			t.add(run.First, run.Last())
			items += int(run.Length)
		}
		return items, err
	}
}

// readRising reads items of 8 or 16 bytes, each of which must be above the one before.
func readRising(size int) reader {
	var lastHigh, lastLow uint64
	return func(body []byte) (int, error) {
		high, low := lastHigh, lastLow
		for rest := body; len(rest) >= size; rest = rest[size:] {
			nextHigh, nextLow := binary.BigEndian.Uint64(rest), binary.BigEndian.Uint64(rest[size-8:])
			if nextHigh < high || nextHigh == high && nextLow <= low {
				return 0, fmt.Errorf("%x is not above the value before it", rest[:size])
			}
			high, low = nextHigh, nextLow
		}
		lastHigh, lastLow = high, low
		return len(body) / size, nil
	}
}

// readUUID4s keeps 64 bits of each UUID. Two in a trial agree by chance less than once in a million trials.
func readUUID4s(kept *[]uint64) reader {
	return func(body []byte) (int, error) {
		for rest := body; len(rest) >= 16; rest = rest[16:] {
			*kept = append(*kept, binary.BigEndian.Uint64(rest)^binary.BigEndian.Uint64(rest[8:]))
		}
		return len(body) / 16, nil
	}
}

// readKeys keeps each key of 6 characters, under the number of its pool.
func readKeys(kept *[]uint64, pool int) reader {
	const expirySize, lineSize = 8, 7
	return func(body []byte) (int, error) {
		if (len(body)-expirySize)%lineSize != 0 {
			return 0, fmt.Errorf("%.80q does not hold keys of 6 characters", body)
		}
		for rest := body[expirySize:]; len(rest) > 0; rest = rest[lineSize:] {
			*kept = append(*kept, uint64(pool)<<48|uint64(binary.BigEndian.Uint32(rest))<<16|uint64(binary.BigEndian.Uint16(rest[4:])))
		}
		return (len(body) - expirySize) / lineSize, nil
	}
}

// incr is Redis's way to a unique number.
func incr(t *recorder) exchange {
	return exchange{[]byte("*2\r\n$4\r\nINCR\r\n$2\r\nid\r\n"), func(reply []byte) (int, error) {
		line, whole := bytes.CutSuffix(reply, []byte("\r\n"))
		if !whole {
			return 0, nil
		}
		return readDecimal(t, bytes.TrimPrefix(line, []byte(":")))
	}}
}

// get asks for an ID over HTTP. With no recorder, it expects an empty body.
func get(t *recorder) exchange {
	return exchange{[]byte("GET /v1/ids HTTP/1.1\r\nHost: idgen\r\n\r\n"), func(reply []byte) (int, error) {
		_, body, whole := bytes.Cut(reply, []byte("\r\n\r\n"))
		switch {
		case !whole:
			return 0, nil
		case !bytes.HasPrefix(reply, []byte("HTTP/1.1 200 ")):
			return 0, fmt.Errorf("got %q", reply)
		case t == nil:
			return 1, nil
		}
		if body, whole = bytes.CutSuffix(body, []byte("\"]}\n")); !whole {
			return 0, nil
		}
		return readDecimal(t, bytes.TrimPrefix(body, []byte(`{"ids":["`)))
	}}
}

func readDecimal(t *recorder, digits []byte) (int, error) {
	value, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		return 0, err
	}
	t.add(value, value)
	return 1, nil
}

func TestReadersWaitForWholeRepliesAndCatchRepeats(t *testing.T) {
	var issued ledger
	var kept []uint64
	reply := func(body string) string {
		return string(protocol.AppendReplyHeader(nil, protocol.OK, len(body))) + body
	}
	run := protocol.AppendRuns(nil, []protocol.Run{{First: 7, Length: 3, Step: 1}})
	for name, c := range map[string]struct {
		exchange func() exchange
		reply    string
		items    int
	}{
		"runs":   {func() exchange { return frame(protocol.OpIDs, 3, "", readRuns(issued.newRecorder())) }, reply(string(run)), 3},
		"floor":  {func() exchange { return frame(protocol.OpIDs, 2, "", readRising(8)) }, reply("0000000100000002"), 2},
		"UUIDv7": {func() exchange { return frame(protocol.OpUUID7, 2, "", readRising(16)) }, reply("00000000000000010000000000000002"), 2},
		"UUIDv4": {func() exchange { return frame(protocol.OpUUID4, 1, "", readUUID4s(&kept)) }, reply("0123456789abcdef"), 1},
		"keys":   {func() exchange { return frame(protocol.OpKeys, 2, "", readKeys(&kept, 1)) }, reply("00000000abcdef\nabcdeg\n"), 2},
		"Redis":  {func() exchange { return incr(issued.newRecorder()) }, ":42\r\n", 1},
		"HTTP":   {func() exchange { return get(issued.newRecorder()) }, "HTTP/1.1 200 OK\r\n\r\n{\"ids\":[\"42\"]}\n", 1},
	} {
		for times := 1; times <= 2; times++ {
			issued, kept = ledger{}, nil
			read := c.exchange().read
			for size := 1; size < len(c.reply); size++ {
				if items, err := read([]byte(c.reply[:size])); items != 0 || err != nil {
					t.Errorf("%s: %d bytes gave %d items and %v", name, size, items, err)
				}
			}
			items, err := read([]byte(c.reply))
			if items != c.items || err != nil {
				t.Errorf("%s: got %d items and %v", name, items, err)
			}
			if times == 2 {
				_, err = read([]byte(c.reply))
			}
			if caught := err != nil || issued.check() != nil || distinct(kept) != nil; caught != (times == 2) {
				t.Errorf("%s: after reading the reply %d times, a fault was found: %v", name, times, caught)
			}
		}
	}
}
