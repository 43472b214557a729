package harness

import (
	"errors"
	"sync/atomic"
	"testing"
)

// Waylaid is a write to Consul that a proxy holds up.
type Waylaid struct {
	t                           testing.TB
	text                        string
	caught                      atomic.Bool
	released, answeredOrDropped chan struct{}
}

// Waylay holds up the next write that names text. From then on the proxy drops everything else.
func (p *Proxy) Waylay(text string) *Waylaid {
	w := &Waylaid{t: p.t, text: text, released: make(chan struct{}), answeredOrDropped: make(chan struct{})}
	p.change(func(f *faults) { f.waylaid = w })
	return w
}

// Wait waits until the write is being held.
func (w *Waylaid) Wait() {
	w.t.Helper()
	Eventually(w.t, "a write that names "+w.text, func() error {
		if !w.caught.Load() {
			return errors.New("none has come")
		}
		return nil
	})
}

// Deliver lets the write go on, and waits until the proxy is done with it.
func (w *Waylaid) Deliver() {
	close(w.released)
	<-w.answeredOrDropped
}
