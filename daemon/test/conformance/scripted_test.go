package conformance

import (
	"slices"
	"testing"
	"time"

	"example.com/idgen/protocol"
)

// scene is one script's stage: a client, and a scripted server at its socket.
type scene struct {
	t *testing.T
	*driver
	*server
}

type script struct {
	name string
	play func(*scene)
}

// reopen gives the scene a new client and a new server.
func (s *scene) reopen(timeout, maxAge time.Duration) {
	s.t.Helper()
	s.server = listen(s.t, socketPath(s.t))
	s.do("open %d %d %s", timeout.Milliseconds(), maxAge.Milliseconds(), s.path).is()
}

// patiently tries longer and longer spans of time until one works. A script
// can then use a short deadline, yet not fail when the machine stalls for as long.
func (d *driver) patiently(complaint string, works func(span time.Duration) bool) {
	d.t.Helper()
	if !slices.ContainsFunc([]time.Duration{200 * time.Millisecond, time.Second, 4 * time.Second}, works) {
		d.t.Fatal(complaint)
	}
}

// TestScripted starts each script with a new client that has a long deadline and does not prefetch.
func TestScripted(t *testing.T) {
	scripts := slices.Concat(vectorScripts(t), replyScripts, deadlineScripts, orderScripts, prefetchScripts, failFastScripts,
		counterScripts, traceScripts(t), laneScripts(t))
	allLanguagesAtOnce(t, func(t *testing.T, lang language) {
		scripts := scripts
		if lang.forks {
			scripts = slices.Concat(scripts, forkScripts)
		}
		defaultDeadline := startDefaultDeadline(t, lang)
		// Scripts share a process, since a JVM is slow to start.
		d := startDriver(t, lang, socketPath(t))
		for _, script := range scripts {
			passed := t.Run(script.name, func(t *testing.T) {
				d.t = t
				s := &scene{t: t, driver: d}
				s.reopen(2*forever, 0)
				script.play(s)
			})
			if !passed || d.busy {
				d.kill()
				d = startDriver(t, lang, socketPath(t))
			}
		}
		t.Run("has a default deadline", defaultDeadline)
		t.Run("reads "+protocol.TimeoutVariable, func(t *testing.T) { timeoutFromEnvironment(t, lang) })
		d.t = t
		d.finish()
	})
}
