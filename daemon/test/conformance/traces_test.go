package conformance

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/protocol"
)

// tracedCall is a line of testdata/retries.txt, which explains the fields.
type tracedCall struct {
	call                           string
	replies                        []string
	attempts, connections, outcome string
}

type trace []tracedCall

func traceScripts(t *testing.T) (scripts []script) {
	text, err := os.ReadFile("testdata/retries.txt")
	check(t, err)
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		lines := strings.Split(paragraph, "\n")
		if strings.HasPrefix(lines[0], "#") {
			continue
		}
		var calls trace
		for _, line := range lines[1:] {
			cells := strings.Split(line, "|")
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			calls = append(calls, tracedCall{cells[0], strings.Fields(cells[1]), cells[2], cells[3], cells[4]})
		}
		scripts = append(scripts, script{"replays " + lines[0], calls.play})
	}
	return scripts
}

func (c tracedCall) reachesDeadline() bool {
	return slices.Contains(c.replies, "...") || slices.Contains(c.replies, "silence")
}

func (calls trace) play(s *scene) {
	if !slices.ContainsFunc(calls, tracedCall.reachesDeadline) {
		check(s.t, calls.replay(s, forever/2))
		return
	}
	s.patiently("the client departs from the trace", func(timeout time.Duration) bool {
		err := calls.replay(s, timeout)
		s.t.Logf("with a deadline of %v: %v", timeout, err)
		return err == nil
	})
}

// replay returns the first difference between the trace and a new client.
func (calls trace) replay(s *scene, timeout time.Duration) error {
	s.reopen(timeout, 0)
	var replies []string
	next := counter()
	s.serve(func(r request) []byte {
		if len(replies) == 0 {
			return reply(protocol.BadRequest, "the trace has no further attempt")
		}
		word := replies[0]
		if len(replies) == 1 || replies[1] != "..." {
			replies = replies[1:]
		}
		if r.op == protocol.OpKeys {
			return tracedReply(word, keyReply(0, "key"))
		}
		return tracedReply(word, next(r))
	})
	for i, c := range calls {
		s.change(func() { replies, s.connections = c.replies, 0 })
		a := s.do("%s", c.call)
		if c.reachesDeadline() {
			time.Sleep(10 * time.Millisecond) // for a request that was sent just before the deadline
		}
		attempts, connections := len(s.counts()), 0
		s.change(func() { connections = s.connections })
		if a.kind != c.outcome || !fits(attempts, c.attempts) || !fits(connections, c.connections) {
			return fmt.Errorf("call %d: %d attempts, %d new connections and %s %s; want %v", i+1, attempts, connections, a.kind, a.text, c)
		}
	}
	return nil
}

// tracedReply returns the frame for serve that a word of a trace stands for.
func tracedReply(word string, good []byte) []byte {
	switch word {
	case "ok":
		return good
	case "cut":
		return good[:len(good)-1]
	case "hang-up":
		return nil
	case "silence":
		return []byte{}
	case "nonsense":
		return []byte("HTTP/1.1")
	}
	for status := range 256 {
		if protocol.Status(status).String() == word {
			return reply(protocol.Status(status), "as recorded")
		}
	}
	panic("a trace has the unknown reply " + word)
}

func fits(got int, want string) bool {
	least, err := strconv.Atoi(strings.TrimSuffix(want, "+"))
	return want == "any" || err == nil && (got == least || got > least && strings.HasSuffix(want, "+"))
}
