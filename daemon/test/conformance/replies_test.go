package conformance

import (
	"encoding/binary"
	"fmt"
	"strings"

	"example.com/idgen/protocol"
)

// replyScripts cover replies that come short, in pieces or cut off, and the arguments of calls.
var replyScripts = []script{
	{"completes partial replies of every op", func(s *scene) {
		number := func(i int) ([]byte, string) { return run(uint64(i), 1), fmt.Sprint(i) }
		for _, c := range []struct {
			call string
			op   protocol.Op
			body string
			item func(int) (reply []byte, value string)
		}{
			{"take 3", protocol.OpIDs, "", number},
			{"shard 4294967295 3", protocol.OpShardIDs, "\xff\xff\xff\xff", number},
			{"sequence orders 3", protocol.OpSequence, "orders", number},
			{"keys links 3", protocol.OpKeys, "links", func(i int) ([]byte, string) {
				return keyReply(0, fmt.Sprint("key", i)), fmt.Sprint("key", i, "@0")
			}},
		} {
			s.reopen(forever, 0)
			s.send("%s", c.call)
			p := s.accept()
			var want []any
			for i := 1; i <= 3; i++ {
				frame, value := c.item(i)
				missing := request{c.op, uint32(4 - i), c.body}
				p.expect(missing).send(reply(protocol.Busy, "wait")).expect(missing).send(frame)
				want = append(want, value)
			}
			s.answer().is(want...)
		}
	}},
	{"fails as a whole when the rest is refused", func(s *scene) {
		s.send("sequence orders 3")
		s.accept().expect(request{protocol.OpSequence, 3, "orders"}).send(run(1, 2)).
			expect(request{protocol.OpSequence, 1, "orders"}).send(reply(protocol.Exhausted, "used up"))
		s.answer().fails("EXHAUSTED", "used up")
	}},
	{"never overstates a key's life", func(s *scene) {
		s.send("keys links 2")
		s.accept().expect(request{protocol.OpKeys, 2, "links"}).send(keyReply(1000, "early")).
			expect(request{protocol.OpKeys, 1, "links"}).send(keyReply(2000, "late"))
		if a := s.answer(); a.text != "early@1000 late@1000" {
			a.is("early@1000 late@2000")
		}
	}},
	{"splits a large call", func(s *scene) {
		s.send("take 70000")
		s.accept().expect(ids(65536)).send(run(1, 65536)).expect(ids(4464)).send(run(65537, 4464))
		s.answer().rising(70000)
	}},
	{"reads a reply of the largest size", func(s *scene) {
		runs := make([]protocol.Run, protocol.MaxCount)
		for i := range runs {
			runs[i] = protocol.Run{First: uint64(2 * i), Length: 1, Step: 1}
		}
		s.send("take 65536")
		s.accept().expect(ids(65536)).send(reply(protocol.OK, string(protocol.AppendRuns(nil, runs))))
		s.answer().rising(65536)
	}},
	{"reads replies split at every byte", func(s *scene) {
		s.send("take 1")
		p := s.accept().expect(ids(1)).send(run(1, 1))
		s.answer().is(1)
		refused := reply(protocol.Exhausted, "naïve ☃ message")
		for at := 1; at < len(refused); at++ {
			s.send("take 2")
			p.expect(ids(2)).send(refused[:at]).drain().send(refused[at:])
			s.answer().fails("EXHAUSTED", "naïve ☃ message")
		}
		for at := 1; at < len(run(0, 2)); at++ {
			first := uint64(at)<<56 | 1
			s.send("take 2")
			p.expect(ids(2)).send(run(first, 2)[:at]).drain().send(run(first, 2)[at:])
			s.answer().is(first, first+1)
		}
	}},
	{"asks again after a reply cut off at any byte", func(s *scene) {
		cut := reply(protocol.OK, string(protocol.AppendRuns(nil, []protocol.Run{{First: 1, Length: 1}, {First: 2, Length: 1}})))
		for at := range cut {
			s.reopen(forever, 0)
			s.send("take 2")
			s.accept().expect(ids(2)).send(cut[:at]).Close()
			s.accept().expect(ids(2)).send(run(7, 2))
			s.answer().is(7, 8)
		}
	}},
	{"types an error whose message is empty or not UTF-8", func(s *scene) {
		s.send("next")
		p := s.accept().expect(ids(1)).send(reply(protocol.NotFound, ""))
		s.answer().fails("NOT_FOUND", "")
		s.send("next")
		p.expect(ids(1)).send(reply(protocol.Blocked, "100%s bad \xff\xfe bytes"))
		s.answer().fails("BLOCKED", "100%s bad")
	}},
	{"sends nothing for a count of 0", func(s *scene) {
		s.serve(counter())
		for _, call := range []string{"take 0", "shard 1 0", "sequence a 0", "keys a 0"} {
			s.do("%s", call).is()
		}
		if counts := s.counts(); len(counts) > 0 {
			s.t.Fatalf("the client asked for %v", counts)
		}
	}},
	{"never cuts an argument to fit", func(s *scene) {
		s.serve(func(r request) []byte {
			if len(r.body) > 64 {
				return reply(protocol.BadRequest, "too long")
			}
			return reply(protocol.Blocked, fmt.Sprint("the client sent ", r))
		})
		for _, size := range []int{1025, 65542} {
			long := strings.Repeat("n", size)
			s.do("sequence %s 1", long).refusesArgument()
			s.do("keys %s 1", long).refusesArgument()
		}
	}},
	{"refuses to decode an ID wider than the layout", func(s *scene) {
		s.serve(func(request) []byte { return infoReply("time:37,machine:8,counter:8", 1767225600000, 10) })
		s.do("decode %d", uint64(1<<53-1)).holds(" ", "machine=255", "counter=255")
		s.do("decode %d", uint64(1<<53)).refusesArgument()
	}},
	{"refuses to decode by a nonsensical layout", func(s *scene) {
		const good = "time:41,machine:10,counter:12"
		for _, frame := range [][]byte{
			reply(protocol.OK, ""),
			reply(protocol.OK, "version=1\nready=true\n"),
			infoReply("", 0, 1),
			infoReply("time:41,machine", 0, 1),
			infoReply("time:41,machine:ten", 0, 1),
			infoReply("time:41,machine:40,counter:12", 0, 1),
			infoReply(good, "yesterday", 1),
			infoReply(good, 0, ""),
		} {
			s.reopen(forever, 0)
			s.serve(func(request) []byte { return frame })
			s.t.Logf("INFO says %q", frame[protocol.HeaderSize:])
			s.do("decode 1").fails("PROTOCOL", "")
		}
	}},
}

func keyReply(expiryMS uint64, key string) []byte {
	return reply(protocol.OK, string(binary.BigEndian.AppendUint64(nil, expiryMS))+key+"\n")
}
