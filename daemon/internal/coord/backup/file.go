// Package backup moves the store's contents to and from one JSON file.
package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/sequence"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
)

// file is an export. Its records are as they were stored, by number or name.
type file struct {
	record.Header
	ExportedAt time.Time                  `json:"exported_at"`
	Retired    bool                       `json:"retired"` // its store will never issue anything again
	Fleet      json.RawMessage            `json:"fleet"`
	Machines   map[string]json.RawMessage `json:"machines"`
	Sequences  map[string]json.RawMessage `json:"sequences"`
	Scopes     map[string]json.RawMessage `json:"scopes,omitempty"`
	Pools      map[string]json.RawMessage `json:"pools"`
}

func (f *file) Validate() error {
	if len(f.Fleet) == 0 {
		return errors.New("it has no fleet record, so it is not from `idgen export`")
	}
	return nil
}

func (f *file) Remedy() string { return "give the whole output of `idgen export`" }

// Export returns the contents of a store, secrets of pools included.
func Export(ctx context.Context, from store.Store, retired bool, now time.Time) ([]byte, error) {
	f := file{ExportedAt: now.UTC(), Retired: retired}
	for folder, section := range map[string]*map[string]json.RawMessage{
		fleet.MachineFolder: &f.Machines, sequence.Kind.Folder: &f.Sequences, sequence.ScopeKind.Folder: &f.Scopes, keys.Kind.Folder: &f.Pools,
	} {
		entries, err := from.List(ctx, folder)
		if err != nil {
			return nil, err
		}
		*section = map[string]json.RawMessage{}
		for _, entry := range entries {
			if entry.Key == folder {
				continue // Consul's web interface makes such a key for a folder
			}
			if (*section)[strings.TrimPrefix(entry.Key, folder)], err = raw(entry); err != nil {
				return nil, err
			}
		}
	}
	// This read also fails for a token whose listings were empty for lack of a right.
	entries, err := from.Read(ctx, fleet.Key)
	if err != nil {
		return nil, err
	}
	if f.Fleet, err = raw(entries[0]); err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, record.Encode(&f), "", "  ")
	return append(indented.Bytes(), '\n'), err
}

// raw returns a stored value, of any format, if it can stand in a JSON file.
func raw(entry store.Entry) (json.RawMessage, error) {
	if json.Valid(entry.Value) {
		return entry.Value, nil
	}
	return nil, record.Decode("the record "+entry.Key, entry.Value, &fleet.Record{})
}
