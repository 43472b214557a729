package protocol

import (
	"maps"
	"testing"
	"time"

	"example.com/idgen/protocol/layout"
)

// layoutVector has the fields of the sections on layouts in vectors.json.
type layoutVector struct {
	Name, Layout string
	Epoch        int64 `json:"epoch_ms"`
	Tick         int64 `json:"tick_ms"`
	Unsigned     bool

	ID     uint64 `json:",string"`
	Time   int64  `json:"time_ms"`
	Fields map[string]uint64

	From            int64   `json:"from_ms"`
	To              int64   `json:"to_ms"`
	Lowest, Highest *uint64 `json:",string"`
}

func (v layoutVector) layout(t *testing.T) layout.Layout {
	l, err := layout.Parse(v.Layout)
	if err != nil {
		t.Fatal(err)
	}
	l.Epoch, l.Tick, l.Unsigned = time.UnixMilli(v.Epoch), time.Duration(v.Tick)*time.Millisecond, v.Unsigned
	return l
}

func TestDecoded(t *testing.T) {
	for _, v := range section[layoutVector](t, "decoded") {
		if got, err := v.layout(t).Decode(v.ID); err != nil || got.Time.UnixMilli() != v.Time || !maps.Equal(got.Fields, v.Fields) {
			t.Errorf("%s: got %+v, %v", v.Name, got, err)
		}
	}
	for _, v := range section[layoutVector](t, "bad_decodes") {
		if got, err := v.layout(t).Decode(v.ID); err == nil {
			t.Errorf("%s: got %+v, want a refusal", v.Name, got)
		}
	}
}

func TestBounds(t *testing.T) {
	for _, v := range section[layoutVector](t, "bounds") {
		lowest, highest, err := v.layout(t).Bounds(time.UnixMilli(v.From), time.UnixMilli(v.To))
		if refused := v.Lowest == nil; (err != nil) != refused || !refused && (lowest != *v.Lowest || highest != *v.Highest) {
			t.Errorf("%s: got %d to %d, %v", v.Name, lowest, highest, err)
		}
	}
}
