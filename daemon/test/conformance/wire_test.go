package conformance

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestWireRefusesBadRequests(t *testing.T) {
	daemon := harness.StartDaemon(t)
	bystander := daemon.Dial()
	for _, bad := range loadVectors(t).BadRequests {
		t.Run(bad.Name, func(t *testing.T) {
			conn := daemon.Dial()
			_, err := conn.Write(bad.Request)
			check(t, err)
			_, err = conn.Reply()
			if refusal, ok := errors.AsType[*protocol.Error](err); !ok || refusal.Status.String() != bad.Status || refusal.Message == "" {
				t.Fatalf("got %v, want %s with a message", err, bad.Status)
			}
			if !bad.Closes {
				_, err = conn.IDs(1)
				check(t, err)
			} else if _, err = conn.Reply(); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
				t.Fatalf("got %v, want the connection closed", err)
			}
			_, err = bystander.IDs(1)
			check(t, err)
		})
	}
}

// The daemon's values are its own, so its replies are compared with the vectors' by shape.
func TestWireAnswersPipelinedVectors(t *testing.T) {
	// This epoch puts the clock past every after in the vectors.
	daemon := harness.StartDaemon(t, "--layout", "time:41,shard:11,machine:2,counter:10", "--epoch", yearsAgo(40), "--unsigned")
	daemon.Run("sequence", "create", "orders")
	daemon.Run("sequence", "create", "a.b-c_D")
	daemon.Run("keys", "create", "links")
	daemon.Run("keys", "create", "pastes", "--ttl", "1h")

	exchanges := loadVectors(t).Exchanges
	var requests []byte
	for _, e := range exchanges {
		requests = append(requests, e.Request...)
	}
	for _, piece := range []int{len(requests), 1} {
		conn := daemon.Dial()
		for rest := requests; len(rest) > 0; rest = rest[piece:] {
			_, err := conn.Write(rest[:piece])
			check(t, err)
		}
		for _, e := range exchanges {
			body, err := conn.Reply()
			if err != nil || !e.isShapeOf(e.request(t), body) {
				t.Errorf("%s, in writes of %d bytes: got %q and error %v", e.Name, piece, body, err)
			}
		}
	}
}

func (e exchange) isShapeOf(r request, body []byte) bool {
	count := int(r.count)
	switch r.op {
	case protocol.OpInfo:
		for _, line := range e.Values {
			if key, _, _ := strings.Cut(line, "="); key != "reason" && !strings.Contains("\n"+string(body), "\n"+key+"=") {
				return false
			}
		}
		return true
	case protocol.OpIDs, protocol.OpShardIDs, protocol.OpSequence:
		runs, err := protocol.ParseRuns(nil, body, r.count)
		hasAfter := r.op == protocol.OpIDs && r.body != ""
		return err == nil && (!hasAfter || runs[0].First > binary.BigEndian.Uint64([]byte(r.body)))
	case protocol.OpKeys:
		return len(body) > 8 && (binary.BigEndian.Uint64(body) == 0) == (e.ExpiryMS == 0) &&
			body[len(body)-1] == '\n' && bytes.Count(body[8:], []byte("\n")) <= count
	}
	size := (len(e.Reply) - protocol.HeaderSize) / count
	return len(body) > 0 && len(body)%size == 0 && len(body)/size <= count
}
