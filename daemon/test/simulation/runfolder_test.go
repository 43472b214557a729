package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/state/resume"
)

// runFolder is a host's tmpfs, with the pages of one resume record. It outlives processes, but not a reboot.
type runFolder struct {
	pages [][]uint64
	file  uint64 // the file's identity
}

// Existing implements resume.Pages.
func (f *runFolder) Existing() [][]uint64 { return f.pages }

// Add implements resume.Pages. The pages are small, so that a few shards need several.
func (f *runFolder) Add() ([]uint64, error) {
	page := make([]uint64, 64)
	f.pages = append(f.pages, page)
	return page, nil
}

// clone returns what a snapshot of the whole machine holds. Nothing tells it from the original.
func (f *runFolder) clone() runFolder {
	clone := runFolder{file: f.file}
	for _, page := range f.pages {
		clone.pages = append(clone.pages, slices.Clone(page))
	}
	return clone
}

// copy returns a copy of the file, under another identity.
func (f *runFolder) copy(file uint64) runFolder {
	copied := f.clone()
	copied.file = file
	return copied
}

// damage flips one bit of the header or of the first slot.
func (f *runFolder) damage(random *rand.Rand) {
	if len(f.pages) > 0 {
		f.pages[0][oneOf(random, 0, 16, 17, 19, 23, 24, 24, 24)] ^= 1 << random.IntN(40)
	}
}

func (h *host) reservation() time.Duration { return max(h.long, h.ttl) }

func (h *host) openResumeRecord() *resume.Record {
	binding := resume.Binding{Boot: "boot", File: fmt.Sprint(h.runFolder.file), Settings: h.disk.memory.Member}
	return must(resume.Load(&h.runFolder, binding))
}

// noteResume works out for how long a new process may serve, if it has resumed a lease.
func (p *process) noteResume() {
	if resumed, _ := p.node.Leases.Resumed(); !resumed {
		return
	}
	p.note(p.name, "resume")
	if p.now < p.host.cutUntil {
		p.reached["resume in an outage"]++
	}
	p.crashed = false
	for _, number := range p.node.Leases.Held() {
		span := p.span(number)
		p.servesUntil = max(p.servesUntil, p.host.mono()+p.layout.TimeOf(span.Ceiling).Sub(p.host.wall()))
	}
}
