package protocol

import (
	"bytes"
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The seeds are the vectors. To search further: go test ./protocol -fuzz FuzzReply

func FuzzRequest(f *testing.F) {
	for _, v := range slices.Concat(vectors(f, "exchanges"), vectors(f, "bad_requests")) {
		f.Add(unhex(f, v.Request))
	}
	f.Add([]byte{})
	f.Add([]byte{Magic, 2, 0})
	f.Fuzz(func(t *testing.T, frame []byte) {
		header, err := ParseRequestHeader(frame)
		if err != nil {
			if !errors.Is(err, &Error{Status: BadRequest}) {
				t.Fatalf("%v is not a BAD_REQUEST", err)
			}
			return
		}
		built := AppendRequest(nil, header.Op, header.Count, make([]byte, header.BodySize))
		if header.BodySize > MaxRequestBody || !bytes.Equal(built[:HeaderSize], frame[:HeaderSize]) {
			t.Fatalf("accepted as %+v", header)
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, v := range slices.Concat(vectors(f, "exchanges"), vectors(f, "errors"), vectors(f, "bad_replies")) {
		f.Add(unhex(f, v.Reply), v.Count)
	}
	f.Add([]byte{Magic, 0, 0}, uint32(1))
	f.Fuzz(func(t *testing.T, frame []byte, count uint32) {
		header, err := ParseReplyHeader(frame)
		if err != nil {
			return
		}
		if header.BodySize > MaxReplyBody || !bytes.Equal(AppendReplyHeader(nil, header.Status, header.BodySize), frame[:HeaderSize]) {
			t.Fatalf("accepted as %+v", header)
		}
		body, earlier := frame[HeaderSize:], Run{First: 1 << 62, Length: 1}
		runs, err := ParseRuns([]Run{earlier}, body, count)
		if (err == nil) != isValidRuns(body, count) {
			t.Fatalf("got error %v, unlike the model", err)
		}
		if runs[0] != earlier || err != nil && len(runs) > 1 || err == nil && !bytes.Equal(AppendRuns(nil, runs[1:]), body) {
			t.Fatalf("got %v with error %v", runs, err)
		}
	})
}

// isValidRuns is a model of ParseRuns, in numbers that cannot overflow.
func isValidRuns(body []byte, count uint32) bool {
	if len(body) == 0 || len(body)%RunSize != 0 {
		return false
	}
	previous, left := big.NewInt(-1), int64(count)
	for run := range slices.Chunk(body, RunSize) {
		first, step := new(big.Int).SetBytes(run[:8]), new(big.Int).SetBytes(run[12:])
		length := new(big.Int).SetBytes(run[8:12]).Int64()
		last := new(big.Int).Add(first, new(big.Int).Mul(step, big.NewInt(length-1)))
		if length == 0 || first.Cmp(previous) <= 0 || length > 1 && last.Cmp(first) <= 0 || !last.IsUint64() {
			return false
		}
		previous, left = last, left-length
	}
	return left >= 0
}

func FuzzName(f *testing.F) {
	for _, name := range []string{"", "a", "a.b-c_D9", "a..b", ".a", "-a", "_a", "a/b", "a b", "é", "a\n", strings.Repeat("n", 64), strings.Repeat("n", 65)} {
		f.Add(name)
	}
	pattern := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	f.Fuzz(func(t *testing.T, name string) {
		valid := pattern.MatchString(name) && !strings.Contains(name, "..")
		if err := CheckName(name); (err == nil) != valid || !valid && !errors.Is(err, &Error{Status: BadRequest}) {
			t.Fatalf("%q: got %v", name, err)
		}
	})
}
