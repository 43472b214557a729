package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

type vector struct {
	Name, Layout, ID string
	Epoch            int64 `json:"epoch_ms"`
	Tick             int64 `json:"tick_ms"`
	Unsigned         bool
	Time             int64 `json:"time_ms"`
	Fields           map[string]uint64
	From             int64 `json:"from_ms"`
	To               int64 `json:"to_ms"`
	Lowest, Highest  string
}

func vectors(t *testing.T, section string) (all []vector) {
	t.Helper()
	var sections map[string]json.RawMessage
	data, err := os.ReadFile("../../../../protocol/vectors.json")
	if err := errors.Join(err, json.Unmarshal(data, &sections), json.Unmarshal(sections[section], &all)); err != nil || len(all) == 0 {
		t.Fatalf("no vectors in %s: %v", section, err)
	}
	return all
}

// ask runs a route under the vector's layout, and returns the members of its answer as text.
func (v vector) ask(t *testing.T, handle func(call) error, query string) (answer map[string]string, refused bool) {
	t.Helper()
	l, err := layout.Parse(v.Layout)
	if err != nil {
		t.Fatal(err)
	}
	l.Epoch, l.Tick, l.Unsigned = time.UnixMilli(v.Epoch), time.Duration(v.Tick)*time.Millisecond, v.Unsigned
	c := call{RequestCtx: &fasthttp.RequestCtx{}, API: &API{config: Config{Layout: l}}}
	c.Request.SetRequestURI("/?" + query)
	if err := handle(c); err != nil {
		return nil, errors.Is(err, &protocol.Error{Status: protocol.BadRequest})
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(c.Response.Body(), &members); err != nil {
		t.Fatal(err)
	}
	answer = map[string]string{}
	for name, value := range members {
		answer[name] = string(value)
	}
	return answer, false
}

func TestDecodeAgreesWithTheVectors(t *testing.T) {
	for _, v := range vectors(t, "decoded") {
		want := map[string]string{"id": `"` + v.ID + `"`, "time": `"` + time.UnixMilli(v.Time).UTC().Format(time.RFC3339Nano) + `"`}
		for name, value := range v.Fields {
			want[name] = fmt.Sprint(value)
		}
		if got, _ := v.ask(t, call.decode, "id="+v.ID); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", v.Name, got, want)
		}
	}
	for _, v := range vectors(t, "bad_decodes") {
		if got, refused := v.ask(t, call.decode, "id="+v.ID); !refused {
			t.Errorf("%s: got %v, want a refusal", v.Name, got)
		}
	}
}

func TestANegativeIDDecodesOnlyUnderAnUnsignedLayout(t *testing.T) {
	v := vector{Layout: "thread", Epoch: 1767225600000, Tick: 1}
	if got, refused := v.ask(t, call.decode, "id=-1"); !refused {
		t.Errorf("signed: got %v", got)
	}
	v.Unsigned = true
	if got, _ := v.ask(t, call.decode, "id=-1"); got["id"] != `"18446744073709551615"` {
		t.Errorf("unsigned: got %v", got)
	}
}

func TestBoundsAgreeWithTheVectors(t *testing.T) {
	for _, v := range vectors(t, "bounds") {
		text := func(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }
		got, refused := v.ask(t, call.bounds, "from="+text(v.From)+"&to="+text(v.To))
		want := map[string]string{"lowest": `"` + v.Lowest + `"`, "highest": `"` + v.Highest + `"`}
		if refused != (v.Lowest == "") || !refused && !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", v.Name, got, want)
		}
	}
}

func TestAPlusSignNeedsNoEscape(t *testing.T) {
	v := vector{Layout: "thread", Epoch: 1767225600000, Tick: 1}
	want, _ := v.ask(t, call.bounds, "from=2026-03-01T08:00:00Z")
	for _, text := range []string{
		"2026-03-01T09:00:00%2B01:00", "2026-03-01T09:00:00+01:00", "2026-03-01T09:00:00.000+0100", "2026-03-01T09:00+01",
		"20260301T090000+0100", "2026-03-01+09:00:00+01", "2026-03-01+08:00",
	} {
		if got, _ := v.ask(t, call.bounds, "from="+text); got == nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}
