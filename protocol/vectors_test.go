package protocol

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// vector has the fields of the sections on frames in vectors.json.
type vector struct {
	Name, Call, Request, Reply, Message string
	Op                                  Op
	Count                               uint32
	Values                              []string
	Status                              any // a number, or a name in bad_requests
	HTTP                                int
	Retry, Closes                       bool
	BadHeader                           bool `json:"bad_header"`
}

func vectors(t testing.TB, name string) []vector { return section[vector](t, name) }

func section[T any](t testing.TB, name string) (list []T) {
	var sections map[string]json.RawMessage
	text, err := os.ReadFile("vectors.json")
	if err = errors.Join(err, json.Unmarshal(text, &sections), json.Unmarshal(sections[name], &list)); err != nil || len(list) == 0 {
		t.Fatalf("no %s in vectors.json: %v", name, err)
	}
	return list
}

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func (v vector) hasRuns() bool { return v.Op == OpIDs || v.Op == OpShardIDs || v.Op == OpSequence }

func expectReply(t *testing.T, name string, frame []byte, status Status) (body []byte) {
	body = frame[HeaderSize:]
	if header, err := ParseReplyHeader(frame); err != nil || header != (ReplyHeader{status, len(body)}) {
		t.Errorf("%s: parsed %+v, %v", name, header, err)
	}
	if built := AppendReplyHeader(nil, status, len(body)); !bytes.Equal(built, frame[:HeaderSize]) {
		t.Errorf("%s: built %x", name, built)
	}
	return body
}

func TestExchanges(t *testing.T) {
	ops := map[Op]bool{}
	for _, v := range vectors(t, "exchanges") {
		ops[v.Op] = true
		request := unhex(t, v.Request)
		if header, err := ParseRequestHeader(request); err != nil || header != (RequestHeader{v.Op, len(request) - HeaderSize, v.Count}) {
			t.Errorf("%s: parsed %+v, %v", v.Name, header, err)
		}
		if built := AppendRequest(nil, v.Op, v.Count, request[HeaderSize:]); !bytes.Equal(built, request) {
			t.Errorf("%s: built %x", v.Name, built)
		}
		body := expectReply(t, v.Name, unhex(t, v.Reply), OK)
		if !v.hasRuns() {
			continue
		}
		runs, err := ParseRuns(nil, body, v.Count)
		var values []string
		for _, run := range runs {
			for i := range run.Length {
				values = append(values, fmt.Sprint(run.At(i)))
			}
		}
		if err != nil || !slices.Equal(values, v.Values) || !bytes.Equal(AppendRuns(nil, runs), body) {
			t.Errorf("%s: parsed %v, %v; want %v", v.Name, values, err, v.Values)
		}
	}
	if len(ops) != int(OpTokens) {
		t.Errorf("the vectors cover only the ops %v", ops)
	}
}

func TestErrors(t *testing.T) {
	list := vectors(t, "errors")
	for _, v := range list {
		status := Status(v.Status.(float64))
		if status.String() != v.Name || status.HTTP() != v.HTTP || status.Retryable() != v.Retry {
			t.Errorf("%s: is %v, HTTP %d, retryable %t", v.Name, status, status.HTTP(), status.Retryable())
		}
		body := expectReply(t, v.Name, unhex(t, v.Reply), status)
		err := fmt.Errorf("wrapped: %w", Errorf(status, "%s", body))
		if err.Error() != "wrapped: "+v.Name+": "+v.Message || !errors.Is(err, &Error{Status: status}) || errors.Is(err, &Error{Status: status + 1}) {
			t.Errorf("%s: %v reads or matches wrongly", v.Name, err)
		}
	}
	if len(list) != len(statuses) {
		t.Errorf("%d vectors do not cover the %d error statuses and an unknown one", len(list), len(statuses)-1)
	}
}

func TestOnlyLostFramingFailsARequestHeader(t *testing.T) {
	for _, v := range vectors(t, "bad_requests") {
		if _, err := ParseRequestHeader(unhex(t, v.Request)); errors.Is(err, &Error{Status: BadRequest}) != v.Closes {
			t.Errorf("%s: got %v", v.Name, err)
		}
	}
}

func TestBadReplies(t *testing.T) {
	for _, v := range vectors(t, "bad_replies") {
		frame := unhex(t, v.Reply)
		header, err := ParseReplyHeader(frame)
		if (err != nil) != v.BadHeader || err == nil && header.BodySize != len(frame)-HeaderSize {
			t.Errorf("%s: parsed %+v, %v", v.Name, header, err)
		}
		if v.hasRuns() && !v.BadHeader {
			if runs, err := ParseRuns(nil, frame[HeaderSize:], v.Count); err == nil || len(runs) > 0 {
				t.Errorf("%s: parsed %v, %v", v.Name, runs, err)
			}
		}
	}
}

func TestLargestBodiesPass(t *testing.T) {
	if _, err := ParseRequestHeader(AppendRequest(nil, OpKeys, 1, make([]byte, MaxRequestBody))); err != nil {
		t.Error(err)
	}
	if _, err := ParseReplyHeader(binary.BigEndian.AppendUint32([]byte{Magic, 0, 0, 0}, MaxReplyBody)); err != nil {
		t.Error(err)
	}
}
