package chaos

import (
	"errors"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// fault is something that goes wrong with a target, until the function that begin returns is called.
type fault[T any] struct {
	name  string
	begin func(T) (end func())
}

// deck deals faults in a random order, and each once before any comes again.
type deck[T any] struct{ all, left []fault[T] }

func (d *deck[T]) deal(random *rand.Rand) fault[T] {
	if d.empty() {
		d.left = slices.Clone(d.all)
	}
	i := random.IntN(len(d.left))
	dealt := d.left[i]
	d.left = slices.Delete(d.left, i, i+1)
	return dealt
}

func (d *deck[T]) empty() bool { return len(d.left) == 0 }

var hostFaults = []fault[*host]{
	{"daemon: kill -9", func(h *host) func() { h.Kill(); return h.start }},
	{"daemon: clean stop", func(h *host) func() { h.Stop(); return h.start }},
	{"daemon: SIGSTOP", func(h *host) func() {
		h.Signal(syscall.SIGSTOP)
		return func() { h.Signal(syscall.SIGCONT) }
	}},
	{"daemon: kill -9, back at once with its clock behind", func(h *host) func() {
		h.Kill()
		defer h.start()
		return h.step(-2 * leaseTTL)
	}},
	{"daemon: clean stop, back at once with its clock behind", func(h *host) func() {
		h.Stop()
		defer h.start()
		return h.step(-leaseTTL)
	}},
	{"link: dropped", func(h *host) func() { h.link.Drop(); return h.link.Heal }},
	{"link: refused", func(h *host) func() { h.link.Refuse(); return h.link.Heal }},
	{"link: slow", func(h *host) func() { h.link.Delay(leaseTTL * 3 / 4); return h.link.Heal }},
	{"link: replies to writes lost", func(h *host) func() { h.link.LoseReplies(2); return h.link.Heal }},
	{"clock: back, within the tolerance", func(h *host) func() { return h.step(-tolerance * 3 / 4) }},
	{"clock: back an hour", func(h *host) func() { return h.step(-time.Hour) }},
	{"clock: forward, then corrected", func(h *host) func() { return h.step(leaseTTL + tolerance) }},
}

func (h *host) start() { h.Start().WaitListening() }

func (h *host) step(offset time.Duration) (end func()) {
	h.Clock.Set(offset)
	return func() { h.Clock.Set(0) }
}

var consulFaults = []fault[*world]{
	{"Consul: leader killed", func(w *world) func() {
		leader := w.cluster.Leader()
		leader.Kill()
		return leader.Start
	}},
	{"Consul: leader frozen", func(w *world) func() {
		leader := w.cluster.Leader()
		leader.Signal(syscall.SIGSTOP)
		return func() { leader.Signal(syscall.SIGCONT) }
	}},
	{"Consul: quorum lost", func(w *world) func() {
		order := w.random.Perm(len(w.cluster.Servers))
		first, second := w.cluster.Servers[order[0]], w.cluster.Servers[order[1]]
		first.Kill()
		second.Kill()
		return func() { first.Start(); second.Start() }
	}},
	{"Consul: agent restarted", func(w *world) func() { w.agent.Stop(); return w.agent.Start }},
	{"Consul: all sessions destroyed", func(w *world) func() {
		harness.Eventually(w.t, "sessions to be destroyed", func() error {
			sessions, _, err := w.agent.API.Session().List(nil)
			for _, session := range sessions {
				_, failure := w.agent.API.Session().Destroy(session.ID, nil)
				err = errors.Join(err, failure)
			}
			return err
		})
		return func() {}
	}},
}
