package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/test/internal/harness"
)

// These helpers read and write the stored format without the daemon's code, so that a change to it shows.

type records = map[string]json.RawMessage

// A store is a daemon, not yet started, and access to its records from outside.
type store struct {
	*harness.Daemon
	embedded bool
	read     func() records
	write    func(key string, value []byte) // on the embedded store, only while the daemon is stopped
}

type newStore func(t *testing.T, flags ...string) store

var stores = map[string]newStore{"local": newEmbedded, "consul": newInConsul}

func newEmbedded(t *testing.T, flags ...string) store {
	s := store{Daemon: harness.NewDaemon(t, flags...), embedded: true}
	s.read = func() records {
		var file struct {
			Data struct {
				Records records
				Log     *struct {
					Second                bool
					Start, Blocks, Length int
				}
			}
		}
		check(t, json.Unmarshal(readFile(t, s.path("store.json")), &file))
		all := records{}
		if log := file.Data.Log; log != nil {
			name := map[bool]string{false: "store.1.log", true: "store.2.log"}[log.Second]
			text := readFile(t, s.path(name))
			rest := slices.Collect(bytes.Lines(text[log.Start:log.Length]))
			for _, line := range append(slices.Collect(bytes.Lines(text[:log.Start])), rest[log.Blocks:]...) {
				var entry struct {
					Key   string
					Value json.RawMessage
				}
				check(t, json.Unmarshal(line, &entry))
				all[entry.Key] = entry.Value
			}
		}
		maps.Copy(all, file.Data.Records)
		return all
	}
	s.write = func(key string, value []byte) {
		all := s.read()
		all[key] = value
		s.writeAll(t, all)
	}
	return s
}

// writeAll replaces the embedded store of a daemon that is stopped.
func (s store) writeAll(t *testing.T, all records) {
	t.Helper()
	data, err := json.Marshal(map[string]any{"format": 1, "records": all})
	check(t, err, os.WriteFile(s.path("store.json"), seal(data), 0o600))
}

func newInConsul(t *testing.T, flags ...string) store {
	consul := harness.SharedConsul(t)
	return inFleet(t, consul, consul.NewFleet(), flags...)
}

func inFleet(t *testing.T, consul *harness.Consul, fleet harness.Fleet, flags ...string) store {
	return store{
		Daemon: harness.NewDaemon(t, fleet.Flags(append([]string{"--lease-ttl", "3s"}, flags...)...)...),
		read: func() records {
			all := records{}
			for _, pair := range fleet.Records("") {
				all[strings.TrimPrefix(pair.Key, fleet.Prefix+"/")] = pair.Value
			}
			return all
		},
		write: func(key string, value []byte) {
			_, err := consul.API.KV().Put(&api.KVPair{Key: fleet.Prefix + "/" + key, Value: value}, nil)
			check(t, err)
		},
	}
}

func (s store) path(file string) string { return filepath.Join(s.StateDir, file) }

// use runs the daemon once, so that there is something to lose.
func (s store) use(t *testing.T) *values {
	t.Helper()
	v := newValues(t)
	createCounters(s.Start().WaitReady())
	v.drawAll(s.Daemon)
	s.Stop()
	return v
}

// seal wraps data as the first release wrapped the state folder's files. Such a file never counts as a copy.
func seal(data []byte) []byte {
	return fmt.Appendf(nil, `{"format":1,"crc32":%d,"data":%s}`, crc32.ChecksumIEEE(data), data)
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	contents, err := os.ReadFile(path)
	check(t, err)
	return contents
}

// contents returns the files of the state folder, by name.
func (s store) contents(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(s.path("*.json*"))
	logs, logsErr := filepath.Glob(s.path("*.log"))
	check(t, err, logsErr)
	files := map[string]string{}
	for _, path := range append(paths, logs...) {
		files[filepath.Base(path)] = string(readFile(t, path))
	}
	return files
}

// wantNoStart checks that the daemon gives up, says why, and leaves its files as they were.
func (s store) wantNoStart(t *testing.T, phrases ...string) {
	t.Helper()
	before := s.contents(t)
	check(t, failure(s.StartAndWait(), phrases...))
	if after := s.contents(t); !maps.Equal(before, after) {
		t.Errorf("the state folder went from %v to %v", before, after)
	}
}
