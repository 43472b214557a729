package harness

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
)

// Waylaid is a write to Consul, or a reply of Consul's, that a proxy holds up.
type Waylaid struct {
	t                           testing.TB
	text                        string
	isReply                     bool
	claimed, caught             atomic.Bool // whether a request has been picked, and whether it has come to be held
	released, answeredOrDropped chan struct{}
}

// Waylay holds up the next write that names text, even if the proxy refuses writes. From then on the proxy drops everything else.
func (p *Proxy) Waylay(text string) *Waylaid { return p.waylay(text, false) }

// WaylayReply holds up the reply to the next request that names text. Other requests go on.
func (p *Proxy) WaylayReply(text string) *Waylaid { return p.waylay(text, true) }

func (p *Proxy) waylay(text string, isReply bool) *Waylaid {
	w := &Waylaid{t: p.t, text: text, isReply: isReply, released: make(chan struct{}), answeredOrDropped: make(chan struct{})}
	p.change(func(f *faults) { f.waylaid = w })
	return w
}

// claim reports whether a request is the one to be waylaid. w may be nil.
func (w *Waylaid) claim(request string, writes bool) bool {
	return w != nil && (writes || w.isReply) && strings.Contains(request, w.text) && w.claimed.CompareAndSwap(false, true)
}

func (w *Waylaid) hold() {
	w.caught.Store(true)
	select {
	case <-w.released:
	case <-w.t.Context().Done():
	}
}

// Wait waits until the write or the reply is being held.
func (w *Waylaid) Wait() {
	w.t.Helper()
	Eventually(w.t, "a request that names "+w.text, func() error {
		if !w.caught.Load() {
			return errors.New("none has come")
		}
		return nil
	})
}

// Deliver lets the write or the reply go on, and waits until the proxy is done with it.
func (w *Waylaid) Deliver() {
	close(w.released)
	<-w.answeredOrDropped
}
