package service

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

func newService(t *testing.T) *Service { return serviceOn(t, nodetest.Store(t)) }

func serviceOn(t *testing.T, s store.Store) *Service {
	c := nodetest.Config(t, s)
	n := node.New(c)
	_, err := n.Guard.Found(t.Context())
	nodetest.Check(t, err)
	return New(Config{Node: n, Store: c.Store, Clock: c.Clock, Layout: c.Layout, IDs: c.IDs, Log: c.Log})
}

// exportWith returns an export of s with some of its top-level fields replaced.
func exportWith(t *testing.T, s *Service, fields map[string]any) *bytes.Reader {
	snapshot, err := s.Export(t.Context())
	nodetest.Check(t, err)
	var text bytes.Buffer
	nodetest.Check(t, snapshot.Write(&text))
	var contents map[string]any
	nodetest.Check(t, json.Unmarshal(text.Bytes(), &contents))
	for name, value := range fields {
		contents[name] = value
	}
	file, err := json.Marshal(contents)
	nodetest.Check(t, err)
	return bytes.NewReader(file)
}

func TestWhenAnImportIsFinal(t *testing.T) {
	source := newService(t)
	_, err := source.CreateSequence(t.Context(), "orders", protocol.SequenceSettings{})
	nodetest.Check(t, err)
	for _, test := range []struct {
		retired, vouched bool
		want             protocol.Treatment // empty for a refusal
	}{
		{false, false, protocol.AsBackup},
		{false, true, ""},
		{true, false, protocol.AsBackup},
		{true, true, protocol.AsFinal},
	} {
		s, file := newService(t), exportWith(t, source, map[string]any{"retired": test.retired})
		done, err := s.Import(t.Context(), file, test.vouched)
		if (err != nil) != (test.want == "") || err == nil && done.Treatment != test.want {
			t.Errorf("%+v: got %+v, %v", test, done, err)
		}
		if _, err := s.Connect(Peer{}).Sequence("orders", 1, 0); (err == nil) != (test.want == protocol.AsFinal) {
			t.Errorf("%+v: a request got %v", test, err)
		}
	}
}

func TestAnImportComparesPoolsByLength(t *testing.T) {
	source := newService(t)
	_, err := source.CreatePool(t.Context(), "links", protocol.PoolSettings{Alphabet: "digits", TTLMS: 1000})
	nodetest.Check(t, err)
	at := func(length int, base, next string) map[string]any {
		var file struct{ Pools map[string]map[string]any }
		nodetest.Check(t, json.NewDecoder(exportWith(t, source, nil)).Decode(&file))
		pool := file.Pools["links"]
		pool["length"], pool["base"], pool["tail"], pool["next"] = length, base, base, next
		return map[string]any{"pools": file.Pools}
	}
	lapped, longer := at(6, "0", "5000000"), at(7, "1000000", "1050000")
	for _, files := range [][]map[string]any{{lapped, longer}, {longer, lapped}} {
		s := newService(t)
		for _, file := range files {
			_, err := s.Import(t.Context(), exportWith(t, source, file), false)
			nodetest.Check(t, err)
		}
		if pool, err := s.ShowPool(t.Context(), "links"); err != nil || pool.Length != 7 || pool.Used != 50_000 {
			t.Errorf("got %+v, %v", pool, err)
		}
		for _, file := range files {
			if again, err := s.Import(t.Context(), exportWith(t, source, file), false); err != nil || again.Pools != 0 {
				t.Errorf("a second import gave %+v, %v", again, err)
			}
		}
	}
}

func TestRefuseGivesEachErrorItsStatus(t *testing.T) {
	s := newService(t)
	for err, want := range map[error]protocol.Status{
		errors.New("no answer"):                      protocol.Store,
		fmt.Errorf("pool: %w", record.ErrUnreadable): protocol.Blocked,
		fmt.Errorf("request: %w", ErrStopping):       protocol.Busy,
	} {
		if got := s.Refuse(err).Status; got != want || s.Stats.Errors[want].Load() != 1 {
			t.Errorf("%v: got %v, counted %d times", err, got, s.Stats.Errors[want].Load())
		}
	}
}
