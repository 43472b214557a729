package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"testing"
	"time"
	"unicode/utf16"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
)

func sample(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/export.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// all returns the file's counters.
func (c *Contents) all(t *testing.T) (all []counter.Named) {
	for _, counters := range []*spool{c.scopes, c.sequences, c.pools} {
		if err := counters.inBatches(func(batch []counter.Named) error { all = append(all, batch...); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestAnExportSurvivesWindows(t *testing.T) {
	crlf := bytes.ReplaceAll(sample(t), []byte("\n"), []byte("\r\n"))
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(string(crlf))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, data := range map[string][]byte{"plain": sample(t), "BOM and CRLF": append([]byte("\uFEFF"), crlf...), "UTF-16": wide} {
		if c, err := Parse(bytes.NewReader(data)); err != nil || len(c.all(t)) != 3 || len(c.machines) != 1 {
			t.Errorf("%s: got %+v, %v", name, c, err)
		}
	}
}

// use puts a record that was accepted through all that the daemon does with one. It must stay readable and never go back.
func use(t *testing.T, kind *counter.Kind, r counter.Record) {
	before, now := r.Common().Next, time.Unix(1_800_000_000, 0)
	if count, err := r.Reserve(5, true, now); err == nil {
		block := counter.Block{First: r.Common().Next - count, Count: count, Record: r}
		if kind == keys.Kind && bytes.Count(keys.Append(nil, block), []byte("\n")) != int(count) {
			t.Fatalf("%d keys were not written", count)
		}
		if kind == sequence.Kind && sequence.Run(block).Last() > r.(*sequence.Record).Max {
			t.Fatal("a value passes the max")
		}
	}
	r.Skip(1_000_000, now)
	again, err := kind.Decode("again", record.Encode(r))
	if err != nil || again.Common().Next < before {
		t.Fatalf("from position %d the record became %s: %v", before, record.Encode(r), err)
	}
}

func FuzzImportFile(f *testing.F) {
	f.Add(sample(f))
	f.Add([]byte(`{"format":2,"fleet":[]}`))
	f.Add([]byte{0xFF, 0xFE, '{'})
	f.Fuzz(func(t *testing.T, data []byte) {
		contents, err := Parse(bytes.NewReader(data))
		if err != nil {
			if !errors.Is(err, &protocol.Error{Status: protocol.BadRequest}) {
				t.Fatal(err)
			}
			return
		}
		for _, c := range contents.all(t) {
			use(t, c.Kind, c.Record)
		}
	})
}

func FuzzStoredRecord(f *testing.F) {
	var export struct {
		Fleet                      json.RawMessage
		Machines, Sequences, Pools map[string]json.RawMessage
	}
	if err := json.Unmarshal(sample(f), &export); err != nil {
		f.Fatal(err)
	}
	for _, seed := range [][]byte{export.Fleet, export.Machines["7"], export.Sequences["orders"], export.Pools["links"], export.Pools["drafts"]} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, r := range []record.Record{&fleet.Record{}, &fleet.Machine{}} {
			if err := record.Decode("it", data, r); err != nil && !errors.Is(err, record.ErrUnreadable) {
				t.Fatal(err)
			}
		}
		for _, kind := range []*counter.Kind{sequence.Kind, keys.Kind} {
			if r, err := kind.Decode("it", data); err == nil {
				use(t, kind, r)
			} else if !errors.Is(err, record.ErrUnreadable) {
				t.Fatal(err)
			}
		}
	})
}
