package chaos

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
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
	{"state folder: a copy runs beside it", (*host).startCopy},
	{"state folder: an older copy is put back", (*host).keepCopy},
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

// copyFolder copies a state folder, which may be in use.
func (h *host) copyFolder(to string) {
	harness.Eventually(h.world.t, "a copy", func() error { return exec.Command("cp", "-aT", h.StateDir, to).Run() })
}

// startCopy starts another host from a copy of this one's state folder, with the same callers.
func (h *host) startCopy() (end func()) {
	clone := &host{Daemon: harness.NewDaemon(h.world.t, h.Flags...), name: "a copy of " + h.name}
	clone.Binary, clone.Unattended = h.Binary, true
	h.copyFolder(clone.StateDir)
	clone.start()
	h.fleet.daemons = append(h.fleet.daemons, clone.Daemon)
	stopCalls := h.world.callLike(h, clone)
	return func() {
		clone.Kill()
		stopCalls()
	}
}

// keepCopy copies the state folder. The function that it returns restarts the daemon on that older copy.
func (h *host) keepCopy() (end func()) {
	older := h.StateDir + ".older"
	h.copyFolder(older)
	return func() {
		h.Kill()
		if err := errors.Join(os.RemoveAll(h.StateDir), os.Rename(older, h.StateDir)); err != nil {
			h.world.t.Fatal(err)
		}
		h.start()
	}
}
