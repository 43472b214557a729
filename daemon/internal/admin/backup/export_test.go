package backup

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/store"
)

func TestAnExportIsWrittenAsTheFirstReleaseWroteIt(t *testing.T) {
	var f file
	if err := json.Unmarshal(sample(t), &f); err != nil {
		t.Fatal(err)
	}
	snapshot := Snapshot{takenAt: f.ExportedAt.In(time.UTC), fleet: f.Fleet, folders: map[string][]store.Entry{}}
	for folder, records := range map[string]section{"machines/": f.Machines, "sequences/": f.Sequences, "pools/": f.Pools} {
		if err := records.each(func(name string, value []byte) error {
			snapshot.folders[folder] = append(snapshot.folders[folder], store.Entry{Key: folder + name, Value: bytes.Clone(value)})
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	var got bytes.Buffer
	if err := snapshot.Write(&got); err != nil || !bytes.Equal(got.Bytes(), sample(t)) {
		t.Errorf("got %v and:\n%s", err, got.Bytes())
	}
}

func TestAFileThatHoldsSomethingTwiceOrOversizeIsRefused(t *testing.T) {
	for _, c := range []struct{ old, replacement, phrase string }{
		{`"drafts"`, `"links"`, "the pool links twice"},
		{`"machines"`, `"sequences"`, "two sections of one name"},
		{`"stride"`, strings.Repeat(" ", 2<<20) + `"stride"`, "orders has more than 2097152 bytes"},
	} {
		_, err := Parse(bytes.Replace(sample(t), []byte(c.old), []byte(c.replacement), 1))
		if err == nil || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("want %q, got %v", c.phrase, err)
		}
	}
}
