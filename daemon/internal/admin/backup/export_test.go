package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// rewritten returns the records of the sample as this release exports them.
func rewritten(t *testing.T) []byte {
	var f struct {
		Fleet                      json.RawMessage
		Machines, Sequences, Pools map[string]json.RawMessage
	}
	if err := json.Unmarshal(sample(t), &f); err != nil {
		t.Fatal(err)
	}
	snapshot := Snapshot{takenAt: time.Unix(1_800_000_000, 0), retired: true, fleet: f.Fleet, folders: map[string][]store.Entry{}}
	for folder, records := range map[string]map[string]json.RawMessage{"machines/": f.Machines, "sequences/": f.Sequences, "pools/": f.Pools} {
		for name, value := range records {
			snapshot.folders[folder] = append(snapshot.folders[folder], store.Entry{Key: folder + name, Value: value})
		}
	}
	var file bytes.Buffer
	if err := snapshot.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestWhatIsWrittenIsReadWhole(t *testing.T) {
	c, err := Parse(iotest.OneByteReader(bytes.NewReader(rewritten(t))))
	if err != nil || len(c.all(t)) != 3 || len(c.machines) != 1 || !c.retired || !bytes.Contains(rewritten(t), []byte("--final")) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func wantRefused(t *testing.T, file []byte, phrase string) {
	t.Helper()
	if _, err := Parse(bytes.NewReader(file)); !errors.Is(err, &protocol.Error{Status: protocol.BadRequest}) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("want %q, got %v for %.2000s", phrase, err, file)
	}
}

func TestAFileThatHoldsSomethingTwiceUnknownOrOversizeIsRefused(t *testing.T) {
	for _, c := range []struct{ old, replacement, phrase string }{
		{`"drafts"`, `"links"`, "the pool links twice"},
		{`"machines": {`, `"pools": {}, "machines": {`, `the part "pools" twice`},
		{`"stride"`, strings.Repeat(" ", 5<<20) + `"stride"`, "more than 2 MiB"},
		{`"pools"`, `"pool"`, `a part "pool"`},
		{`"stride"`, `"flor": "5", "stride"`, `a field "flor"`},
		{`"format": 1`, `"format": 3`, "upgrade idgen"},
		{`"pools": {`, `"scopes": null, "pools": {`, `"scopes" is not a JSON object`},
		{`"stride"`, `"scopes": {"count": 1, "max": 5}, "stride"`, `no "scopes", though its sequence orders`},
	} {
		wantRefused(t, bytes.Replace(sample(t), []byte(c.old), []byte(c.replacement), 1), c.phrase)
	}
}

func TestAFileThatLacksAPartOrAFieldIsRefused(t *testing.T) {
	without := func(path ...string) []byte {
		var file map[string]any
		if err := json.Unmarshal(rewritten(t), &file); err != nil {
			t.Fatal(err)
		}
		object := file
		for _, name := range path[:len(path)-1] {
			object = object[name].(map[string]any)
		}
		delete(object, path[len(path)-1])
		text, _ := json.Marshal(file) // It was JSON.
		return text
	}
	for _, part := range requiredParts {
		wantRefused(t, without(part), `lacks the part "`+part)
	}
	for _, path := range [][]string{{"sequences", "orders", "next"}, {"pools", "links", "next"}, {"machines", "7", "ceiling"}, {"past", "unbounded"}} {
		wantRefused(t, without(path...), `lacks the field "`+path[len(path)-1])
	}
}

func TestWhatIsNotOneWholeObjectIsRefused(t *testing.T) {
	whole := strings.TrimSpace(string(sample(t)))
	for _, text := range []string{whole + whole, whole + "x", `[]`, `{"pools":[]}`, `{"format":1 2}`, `{"format":1,}`} {
		wantRefused(t, []byte(text), "`idgen export`")
	}
	for end := range len(whole) {
		wantRefused(t, []byte(whole[:end]), "ends too soon")
	}
}

func TestAFamilyThatHasLostItsScopesInAWipeIsImported(t *testing.T) {
	const family = `"scopes": {"count": 1, "max": 5}, "stride"`
	for _, file := range [][]byte{
		bytes.Replace(rewritten(t), []byte(`"stride"`), []byte(family), 1),
		bytes.Replace(sample(t), []byte(`"stride"`), []byte(`"blocked": true, `+family), 1),
	} {
		if _, err := Parse(bytes.NewReader(file)); err != nil {
			t.Error(err)
		}
	}
}
