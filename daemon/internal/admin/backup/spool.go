package backup

import (
	"bufio"
	"bytes"
	"compress/flate"
	"fmt"
	"hash/maphash"
	"slices"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/memlimit"
	"example.com/idgen/daemon/internal/record"
)

// A batch of an import ends at either bound.
const (
	batchRecords = 2000
	batchBytes   = 2 << 20
)

// A spool keeps the counters of one kind between the check of a file and its import. They are compressed, to
// about 20 bytes for each scope. That needs no disk, and so leaves no secret on one.
type spool struct {
	kind   *counter.Kind
	count  int
	lines  bytes.Buffer // each has a name, a space and a record
	packer *flate.Writer
	hashes []uint64 // of the names, until finish
}

var nameSeed = maphash.MakeSeed()

func (s *spool) add(name string, r counter.Record) error {
	if s.packer == nil {
		s.packer, _ = flate.NewWriter(&s.lines, flate.BestSpeed) // The level is valid.
	}
	fmt.Fprintf(s.packer, "%s %s\n", name, record.Encode(r))
	s.count, s.hashes = s.count+1, append(s.hashes, maphash.String(nameSeed, name))
	const alwaysFits, hashBytes = 8 << 20, 8
	if limit := memlimit.Bytes(); int64(s.lines.Len()+hashBytes*s.count) > max(limit/4, alwaysFits) {
		return fmt.Errorf("the file has more than %d records, and the daemon may use only %d MiB; %s", s.count, limit>>20, memlimit.Remedy)
	}
	return nil
}

// finish ends the writing, and refuses a name that was added twice.
func (s *spool) finish() error {
	if s.packer == nil {
		return nil
	}
	hashes, err := s.hashes, s.packer.Close()
	s.packer, s.hashes = nil, nil
	slices.Sort(hashes)
	for i := 1; i < len(hashes) && err == nil; i++ {
		if hashes[i] == hashes[i-1] {
			err = s.refuseTwice(hashes[i])
		}
	}
	return err
}

func (s *spool) refuseTwice(hash uint64) error {
	seen := map[string]bool{}
	return s.inBatches(func(batch []counter.Named) error {
		for _, c := range batch {
			if seen[c.Name] {
				return fmt.Errorf("the file has the %s %s twice; keep the one that is further on", s.kind.Name, c.Name)
			}
			if maphash.String(nameSeed, c.Name) == hash {
				seen[c.Name] = true
			}
		}
		return nil
	})
}

// inBatches calls visit with all counters, some at a time, until that fails.
func (s *spool) inBatches(visit func([]counter.Named) error) error {
	lines := bufio.NewReader(flate.NewReader(bytes.NewReader(s.lines.Bytes())))
	var batch []counter.Named
	for left, size := s.count, 0; left > 0; left-- {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		name, value, _ := bytes.Cut(line, []byte(" "))
		r, err := s.kind.Decode(string(name), value)
		if err != nil {
			return err
		}
		batch, size = append(batch, counter.Named{Kind: s.kind, Name: string(name), Record: r}), size+len(line)
		if left == 1 || len(batch) == batchRecords || size >= batchBytes {
			if err := visit(batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	return nil
}
