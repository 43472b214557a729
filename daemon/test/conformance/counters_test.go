package conformance

import (
	"fmt"
	"time"

	"example.com/idgen/protocol"
)

const mostCounterConnections = 16

func sequence(name string) request { return request{protocol.OpSequence, 1, name} }

// counterScripts cover which connection a call for a counter takes. The traces cover counters that fail.
var counterScripts = []script{
	{"serves IDs and other counters while one waits", func(s *scene) {
		s.background("sequence orders 1")
		s.accept().expect(sequence("orders"))
		s.send("next")
		s.accept().expect(ids(1)).send(run(5, 1))
		s.answer().is(5)

		s.send("sequence invoices 1")
		p := s.accept().expect(sequence("invoices")).send(run(6, 1))
		s.answer().is(6)
		s.send("scoped orders acme 1")
		p.expect(sequence("orders/acme")).send(run(7, 1))
		s.answer().is(7)
		s.send("keys orders 1")
		p.expect(request{protocol.OpKeys, 1, "orders"}).send(keyReply(0, "key"))
		s.answer().is("key@0")
	}},
	{"has the calls for one counter take turns on one connection", func(s *scene) {
		s.send("parallel 8 sequence orders 1")
		p := s.accept()
		p.expect(sequence("orders"))
		s.expectNoConnection()
		for value := range uint64(7) {
			p.send(run(value, 1)).expect(sequence("orders"))
		}
		p.send(run(7, 1))
		new(ledger).add(s.answer(), 8)
	}},
	{"shares connections when more counters wait than it has", func(s *scene) {
		var peers []peer
		for i := range mostCounterConnections {
			s.background(fmt.Sprintf("sequence s%d 1", i))
			peers = append(peers, s.accept().expect(sequence(fmt.Sprint("s", i))))
		}
		s.send("sequence further 1")
		s.expectNoConnection()
		for _, p := range peers {
			p.send(run(1, 1))
			go func() {
				if r, _ := readRequest(p); r == sequence("further") {
					_, _ = p.Write(run(2, 1))
				}
			}()
		}
		s.answer().is(2)
	}},
}

func (s *server) expectNoConnection() {
	s.t.Helper()
	if _, connected := s.acceptWithin(50 * time.Millisecond); connected {
		s.t.Fatal("the client made a connection that it does not need")
	}
}
