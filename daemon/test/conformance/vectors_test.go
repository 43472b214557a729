package conformance

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/idgen/protocol"
)

type frame []byte

func (f *frame) UnmarshalText(text []byte) (err error) {
	*f, err = hex.DecodeString(strings.ReplaceAll(string(text), " ", ""))
	return err
}

type exchange struct {
	Name, Call     string
	Request, Reply frame
	Values         []string
	ExpiryMS       int64 `json:"expiry_ms"`
}

type refusal struct {
	Name, Message string
	Retry         bool
	Reply         frame
}

type decoding struct {
	Name, Layout, ID string
	EpochMS          int64 `json:"epoch_ms"`
	TickMS           int64 `json:"tick_ms"`
	TimeMS           int64 `json:"time_ms"`
	Fields           map[string]uint64
}

type vectors struct {
	Exchanges  []exchange
	Errors     []refusal
	BadReplies []exchange `json:"bad_replies"`
	Decoded    []decoding
	BadDecodes []decoding `json:"bad_decodes"`
	Bounds     []span
	Lanes      []struct {
		Name  string
		Reply frame
	}
	BadLanes    []exchange `json:"bad_lanes"`
	BadRequests []struct {
		Name, Status string
		Request      frame
		Closes       bool
	} `json:"bad_requests"`
}

func loadVectors(t *testing.T) (v vectors) {
	text, err := os.ReadFile(root + "/protocol/vectors.json")
	check(t, err)
	check(t, json.Unmarshal(text, &v))
	if min(len(v.Exchanges), len(v.Errors), len(v.BadReplies), len(v.Decoded), len(v.BadDecodes), len(v.Bounds),
		len(v.BadRequests), len(v.Lanes), len(v.BadLanes)) == 0 {
		t.Fatal("a section of vectors.json is missing")
	}
	return v
}

func vectorScripts(t *testing.T) (scripts []script) {
	v := loadVectors(t)
	v.Exchanges = slices.DeleteFunc(v.Exchanges, exchange.isRandom)
	v.BadReplies = slices.DeleteFunc(v.BadReplies, exchange.isRandom)
	for _, e := range v.Exchanges {
		scripts = append(scripts, script{"reads " + e.Name, e.whole}, script{"reads byte by byte " + e.Name, e.byteByByte})
	}
	for _, r := range v.Errors {
		if r.Retry {
			scripts = append(scripts, script{"reports " + r.Name, r.persists})
		} else {
			scripts = append(scripts, script{"reports " + r.Name, r.isFinal})
		}
	}
	for _, e := range v.BadReplies {
		scripts = append(scripts, script{"refuses " + e.Name, e.isNonsense})
	}
	for _, d := range v.Decoded {
		scripts = append(scripts, script{"decodes " + d.Name, d.play})
	}
	scripts = append(scripts, layoutScripts(v)...)
	return append(scripts, script{"types errors of every op", func(s *scene) {
		s.serve(func(request) []byte { return reply(protocol.Blocked, "ask an operator") })
		for _, e := range v.Exchanges {
			s.do("%s", e.Call).fails("BLOCKED", "ask an operator")
		}
		s.do("decode 1").fails("BLOCKED", "ask an operator")
	}})
}

// isRandom reports whether the call is for values that clients make themselves.
func (e exchange) isRandom() bool {
	word, _, _ := strings.Cut(e.Call, " ")
	return slices.Contains([]string{"uuid4", "uuid7", "objectid", "tokens"}, word)
}

func (e exchange) request(t *testing.T) request {
	r, err := readRequest(bytes.NewReader(e.Request))
	check(t, err)
	return r
}

func (e exchange) whole(s *scene) {
	s.send("%s", e.Call)
	s.accept().expect(e.request(s.t)).send(e.Reply)
	e.verify(s.answer())
}

func (e exchange) byteByByte(s *scene) {
	s.send("%s", e.Call)
	p := s.accept().expect(e.request(s.t))
	for i := range e.Reply {
		p.drain().send(e.Reply[i : i+1])
	}
	e.verify(s.answer())
}

func (e exchange) verify(a answer) {
	a.t.Helper()
	switch {
	case e.Call == "info":
		a.holds("\t", e.Values...)
	case strings.HasPrefix(e.Call, "keys"):
		expiry := fmt.Sprint("@", e.ExpiryMS)
		a.is(strings.Join(e.Values, expiry+" ") + expiry)
	default:
		a.is(strings.Join(e.Values, " "))
	}
}

func (e exchange) isNonsense(s *scene) {
	s.send("%s", e.Call)
	p := s.accept()
	p.read()
	p.send(e.Reply)
	s.answer().fails("PROTOCOL", "")
	p.expectClose()

	s.send("next")
	s.accept().expect(ids(1)).send(run(3, 1))
	s.answer().is(3)
}

func (r refusal) isFinal(s *scene) {
	s.send("next")
	p := s.accept().expect(ids(1)).send(r.Reply)
	s.answer().fails(r.Name, r.Message)

	s.send("next")
	p.expect(ids(1)).send(run(3, 1))
	s.answer().is(3)
}

func (r refusal) persists(s *scene) {
	s.outlasts(r.Reply, r.Name).fails(r.Name, r.Message)
}

func infoReply(layout string, epochMS, tickMS any) []byte {
	return reply(protocol.OK, fmt.Sprintf("version=1\nready=false\nreason=starting\nmachine=\nlayout=%s\nepoch_ms=%v\ntick_ms=%v\n"+
		"max_age_ms=10\nunsigned=true\nstore=local\n", layout, epochMS, tickMS))
}

func (d decoding) play(s *scene) {
	s.serve(func(request) []byte { return infoReply(d.Layout, d.EpochMS, d.TickMS) })
	d.verify(s.do("decode %s", d.ID))
}

func (d decoding) verify(a answer) {
	a.t.Helper()
	if values := a.values(); len(values) != 1+len(d.Fields) || values[0] != fmt.Sprint(d.TimeMS) {
		a.fail("%d (%v), then %v", d.TimeMS, time.UnixMilli(d.TimeMS).UTC(), d.Fields)
	}
	for name, value := range d.Fields {
		a.holds(" ", fmt.Sprintf("%s=%d", name, value))
	}
}
