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
	pages     [][]uint64
	file      uint64 // the file's identity
	duty      duty
	cloned    bool // whether another machine has or had the same contents
	fromImage bool // whether this machine was started from an image
}

// A duty is an unbroken run of a host's processes, each of which has followed the last at once. The checks keep it, to know who can be a witness.
type duty struct {
	begun                            bool
	since, aliveAt                   time.Duration
	contactAt, contactBeforeRollback time.Duration // when the store last answered a read
}

// takeUpDuty is called when a process starts.
func (h *host) takeUpDuty() {
	if d := h.runFolder.duty; !d.begun || h.now-d.aliveAt > h.consul.silence()+h.skew() && h.consul.fleet.Identity != "" {
		h.runFolder.duty = duty{begun: true, since: h.now}
	}
}

// Existing implements resume.Pages.
func (f *runFolder) Existing() [][]uint64 { return f.pages }

// Add implements resume.Pages. The pages are small, so that a few shards need several.
func (f *runFolder) Add() ([]uint64, error) {
	page := make([]uint64, 64)
	f.pages = append(f.pages, page)
	return page, nil
}

// mountedFolder is a run folder as the daemon on a host sees it.
type mountedFolder struct {
	*runFolder
	host *host
}

// Uptime implements resume.Pages.
func (f mountedFolder) Uptime() time.Duration { return f.host.uptime() }

// clone returns what a snapshot of the whole machine holds. Nothing tells it from the original.
func (f *runFolder) clone() runFolder {
	clone := runFolder{file: f.file, duty: f.duty, cloned: true}
	for _, page := range f.pages {
		clone.pages = append(clone.pages, slices.Clone(page))
	}
	return clone
}

// copy returns a copy of the file, under another identity.
func (f *runFolder) copy(file uint64) runFolder {
	copied := f.clone()
	copied.file, copied.duty, copied.cloned, copied.fromImage = file, duty{}, false, false
	return copied
}

// damage flips one bit of the header or of the first slot.
func (f *runFolder) damage(random *rand.Rand) {
	if len(f.pages) > 0 {
		f.pages[0][oneOf(random, 0, 16, 17, 19, 23, 24, 24, 24)] ^= 1 << random.IntN(40)
	}
}

func (h *host) uptime() time.Duration { return time.Hour + h.mono() - h.reverted }

func (h *host) reservation() time.Duration { return max(h.long, h.ttl) }

func (h *host) openResumeRecord() *resume.Record {
	binding := resume.Binding{Boot: "boot", File: fmt.Sprint(h.runFolder.file)}
	return must(resume.Load(mountedFolder{&h.runFolder, h}, binding))
}

// noteResume works out for how long a new process may serve, if it has resumed a lease.
func (p *process) noteResume() {
	if !p.node.Leases.Resumed {
		return
	}
	p.note(p.name, "resume")
	if p.now < p.host.cutUntil {
		p.reached["resume in an outage"]++
	}
	for _, number := range p.node.Leases.Held() {
		span := p.span(number)
		p.servesUntil = max(p.servesUntil, p.host.mono()+p.layout.TimeOf(span.Ceiling).Sub(p.host.wall()))
		if p.host.runFolder.cloned && p.limits.mayBeLive(span.Ceiling) {
			p.limits.excuseNumber(number, clonedMemory, span.Ceiling)
		}
	}
}
