package e2e

import (
	"math"
	"os"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// startWithBystander starts a daemon with a caller that must see no error.
func startWithBystander(t *testing.T) *harness.Daemon {
	d := harness.StartDaemon(t, newFleet(t).Flags()...)
	bystander := startLoad(t, d, newLedger(t), ids(100))
	bystander.waitServed(1)
	t.Cleanup(func() {
		wantNoError(t, bystander.stop())
		nextID(t, d.Dial())
	})
	return d
}

var badRequests = []struct {
	name   string
	op     protocol.Op
	count  uint32
	body   string
	status protocol.Status
}{
	{"op 0", 0, 1, "", protocol.Unsupported},
	{"unknown op with a body", 200, 1, "\xD1\x02\x00\x00\x00\x00\x00\x01", protocol.Unsupported},
	{"no IDs", protocol.OpIDs, 0, "", protocol.BadRequest},
	{"too many IDs", protocol.OpIDs, protocol.MaxCount + 1, "", protocol.BadRequest},
	{"far too many UUIDs", protocol.OpUUID4, math.MaxUint32, "", protocol.BadRequest},
	{"short after", protocol.OpIDs, 1, "1234567", protocol.BadRequest},
	{"longest body", protocol.OpIDs, 1, strings.Repeat("x", protocol.MaxRequestBody), protocol.BadRequest},
	{"shard in a layout without shards", protocol.OpShardIDs, 1, "\x00\x00\x00\x01", protocol.Unsupported},
	{"UUID with a body", protocol.OpUUID7, 1, "x", protocol.BadRequest},
	{"ObjectID with a body", protocol.OpObjectID, 1, "x", protocol.BadRequest},
	{"token without a length", protocol.OpTokens, 1, "", protocol.BadRequest},
	{"token of 15", protocol.OpTokens, 1, "\x0f", protocol.BadRequest},
	{"token of 129", protocol.OpTokens, 1, "\x81", protocol.BadRequest},
	{"unknown alphabet", protocol.OpTokens, 1, "\x20runes", protocol.BadRequest},
	{"unknown sequence", protocol.OpSequence, 1, "absent", protocol.NotFound},
	{"unknown pool", protocol.OpKeys, 1, "absent", protocol.NotFound},
}

func TestBadRequestsGetTheirStatusInOrder(t *testing.T) {
	t.Parallel()
	conn := startWithBystander(t).Dial()
	var pipelined []byte
	for _, bad := range badRequests {
		pipelined = protocol.AppendRequest(pipelined, bad.op, bad.count, []byte(bad.body))
		pipelined = protocol.AppendRequest(pipelined, protocol.OpUUID4, 1, nil)
	}
	for _, pieceSize := range []int{len(pipelined), 1} {
		for i := 0; i < len(pipelined); i += pieceSize {
			_, err := conn.Write(pipelined[i : i+pieceSize])
			must(t, err)
		}
		for _, bad := range badRequests {
			if _, err := conn.Reply(); statusOf(err) != bad.status || len(err.Error()) < 25 {
				t.Errorf("%s: got %v, want %v and its cause", bad.name, err, bad.status)
			}
			if uuid, err := conn.Reply(); err != nil || len(uuid) != 16 {
				t.Fatalf("after %s: %x, %v", bad.name, uuid, err)
			}
		}
	}
}

func TestLostFramingGetsOneErrorAndAClose(t *testing.T) {
	t.Parallel()
	d := startWithBystander(t)
	good := string(protocol.AppendRequest(nil, protocol.OpIDs, 1, nil))
	for name, tc := range map[string]struct {
		bytes       string
		goodReplies int
	}{
		"wrong first byte":      {"\x00\x02\x00\x00\x00\x00\x00\x01" + good, 0},
		"a lone wrong byte":     {"\xff", 0},
		"oversized body":        {"\xD1\x02\x04\x01\x00\x00\x00\x01" + good, 0},
		"HTTP after good frame": {good + "GET / HTTP/1.1\r\n\r\n", 1},
	} {
		conn := d.Dial()
		_, err := conn.Write([]byte(tc.bytes))
		must(t, err)
		for range tc.goodReplies {
			_, err := conn.Reply()
			must(t, err)
		}
		if _, err := conn.Reply(); statusOf(err) != protocol.BadRequest {
			t.Errorf("%s: got %v", name, err)
		}
		if body, err := conn.Reply(); err == nil || statusOf(err) != protocol.OK || os.IsTimeout(err) {
			t.Errorf("%s: got %x, %v in place of a close", name, body, err)
		}
	}
}

func TestCallersThatHangUpDisturbNobody(t *testing.T) {
	t.Parallel()
	d := startWithBystander(t)
	frame := protocol.AppendRequest(nil, protocol.OpTokens, protocol.MaxCount, []byte("\x20base62"))
	for sent := range len(frame) + 1 {
		conn := d.Dial()
		_, err := conn.Write(frame[:sent])
		must(t, err)
		nextID(t, d.Dial())
		must(t, conn.Close())
	}
}
