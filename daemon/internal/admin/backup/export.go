package backup

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// sections names the part of the file that holds each folder of the store.
var sections = []struct{ name, folder string }{
	{"machines", fleet.MachineFolder}, {"sequences", sequence.Kind.Folder}, {"scopes", sequence.ScopeKind.Folder}, {"pools", keys.Kind.Folder},
}

// Snapshot is the contents of a store, secrets of pools included.
type Snapshot struct {
	takenAt time.Time
	retired bool
	fleet   []byte
	past    counter.Past
	folders map[string][]store.Entry
}

// Export reads the contents of a store.
func Export(ctx context.Context, from store.Store, retired bool, now time.Time) (*Snapshot, error) {
	snapshot := &Snapshot{takenAt: now.UTC(), retired: retired, folders: map[string][]store.Entry{}}
	for _, part := range sections {
		entries, err := from.List(ctx, part.folder)
		if err != nil {
			return nil, err
		}
		// Consul's web interface makes a key for a folder.
		entries = slices.DeleteFunc(entries, func(entry store.Entry) bool { return entry.Key == part.folder })
		if err := checkJSON(entries); err != nil {
			return nil, err
		}
		snapshot.folders[part.folder] = entries
	}
	// This read also fails for a token whose listings were empty for lack of a right.
	entries, err := from.Read(ctx, fleet.Key, counter.PastKey)
	if err == nil {
		err = checkJSON(entries[:1])
	}
	if err == nil {
		snapshot.past, err = counter.DecodePast(entries[1])
	}
	if err != nil {
		return nil, err
	}
	snapshot.fleet = entries[0].Value
	return snapshot, nil
}

// checkJSON refuses a stored value, of any format, that cannot stand in a JSON file.
func checkJSON(entries []store.Entry) error {
	for _, entry := range entries {
		if !json.Valid(entry.Value) {
			return record.Decode("the record "+entry.Key, entry.Value, &fleet.Record{})
		}
	}
	return nil
}

// Write writes the file that Parse reads. It goes record by record, so that the whole text is never in memory.
func (s *Snapshot) Write(to io.Writer) error {
	out := bufio.NewWriterSize(to, 32<<10) // It keeps the first error for Flush.
	var indented bytes.Buffer
	writeMember := func(separator, indent, name string, value []byte) {
		quoted, _ := json.Marshal(name)
		indented.Reset()
		_ = json.Indent(&indented, bytes.TrimSpace(value), indent, "  ") // Export has checked the value.
		fmt.Fprintf(out, "%s\n%s%s: %s", separator, indent, quoted, indented.Bytes())
	}
	fmt.Fprintf(out, "{\n  \"format\": %d,\n  \"exported_at\": %q,\n  \"retired\": %t", fileFormat, s.takenAt.Format(time.RFC3339Nano), s.retired)
	if s.retired {
		fmt.Fprintf(out, ",\n  \"notice\": %q", protocol.RetiredNotice)
	}
	writeMember(",", "  ", "fleet", s.fleet)
	writeMember(",", "  ", "past", record.Encode(&s.past))
	for _, part := range sections {
		entries := s.folders[part.folder]
		if len(entries) == 0 {
			fmt.Fprintf(out, ",\n  %q: {}", part.name)
			continue
		}
		fmt.Fprintf(out, ",\n  %q: ", part.name)
		separator := "{"
		for _, entry := range entries {
			writeMember(separator, "    ", strings.TrimPrefix(entry.Key, part.folder), entry.Value)
			separator = ","
		}
		fmt.Fprint(out, "\n  }")
	}
	fmt.Fprint(out, "\n}\n")
	return out.Flush()
}
