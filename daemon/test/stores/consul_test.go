package stores

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/internal/store/consul"
	"example.com/idgen/daemon/test/internal/harness"
)

// consulFleet is a prefix that no other test uses.
type consulFleet struct {
	t      *testing.T
	server *harness.Consul
	prefix string
}

func newConsulFleet(t *testing.T) consulFleet {
	return consulFleet{t, harness.SharedConsul(t), rand.Text()}
}

func (f consulFleet) open(holdTTL time.Duration) subject { return f.openAt(f.server.Addr, holdTTL) }

func (f consulFleet) openAt(address string, holdTTL time.Duration) subject {
	s, err := consul.New(address, f.prefix, harness.Patience, holdTTL)
	subject{T: f.t}.is(err, nil)
	f.t.Cleanup(s.Close)
	return subject{f.t, s}
}

// openBehind opens the store behind a proxy that shows each of Consul's answers to a hook. An error from the hook loses the answer.
func (f consulFleet) openBehind(holdTTL time.Duration, hook func(path string) error) subject {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: f.server.Addr})
	proxy.ModifyResponse = func(response *http.Response) error { return hook(response.Request.URL.Path) }
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(proxy)
	f.t.Cleanup(server.Close)
	return f.openAt(server.URL, holdTTL)
}

func (f consulFleet) sessions() []string {
	all, _, err := f.server.API.Session().List(nil)
	subject{T: f.t}.is(err, nil)
	ids := []string{}
	for _, session := range all {
		if strings.Contains(session.Name, f.prefix) {
			ids = append(ids, session.ID)
		}
	}
	return ids
}

func TestConsulKeepsTheContract(t *testing.T) {
	t.Parallel()
	harness.SharedConsul(t)
	keepsTheSharedContract(t, func(t *testing.T) opener { return newConsulFleet(t).open })
}

func TestAStopDuringTheCreationOfASessionLeavesNone(t *testing.T) {
	t.Parallel()
	fleet := newConsulFleet(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped := make(chan struct{})
	s := fleet.openBehind(time.Hour, func(path string) error {
		if path == "/v1/session/create" {
			stop()
			<-stopped
		}
		return nil
	})
	_, err := s.Commit(ctx, s.op(store.Hold, "a", 1))
	close(stopped)
	if err == nil {
		t.Fatal("the cancelled commit succeeded")
	}
	s.is(s.LetGo(t.Context()), nil)
	s.equal(fleet.sessions(), []string{})
}

func TestAPredecessorsSessionIsDestroyed(t *testing.T) {
	t.Parallel()
	fleet := newConsulFleet(t)
	fleet.open(time.Hour).write(store.Hold, "a", 1)
	s := fleet.open(time.Hour)
	holder := s.write(store.Hold, "a", 2).Holder
	s.equal(fleet.sessions(), []string{holder})
	fleet.open(time.Hour).write(store.Free, "a", 3)
	s.equal(fleet.sessions(), []string{})
}

func TestLettingGoDestroysAPredecessorsSessionAfterALostAnswer(t *testing.T) {
	t.Parallel()
	fleet := newConsulFleet(t)
	predecessor := fleet.open(time.Hour)
	predecessor.write(store.Hold, "a", 1)
	s := fleet.openBehind(time.Hour, func(path string) error {
		if path == "/v1/txn" {
			return http.ErrAbortHandler
		}
		return nil
	})
	if _, err := s.Commit(t.Context(), predecessor.op(store.Hold, "a", 2)); err == nil {
		t.Fatal("the answer was not lost")
	}
	s.is(s.LetGo(t.Context()), nil)
	s.equal(fleet.sessions(), []string{})
}

func TestASessionThatCouldNotBeDestroyedIsRemembered(t *testing.T) {
	t.Parallel()
	fleet, proxy := newConsulFleet(t), harness.StartProxy(t, harness.SharedConsul(t).Addr)
	s := fleet.openAt(proxy.Addr, time.Hour)
	s.write(store.Hold, "a", 1)
	proxy.Refuse()
	if s.LetGo(t.Context()) == nil {
		t.Fatal("LetGo succeeded without Consul")
	}
	proxy.Heal()
	s.is(s.LetGo(t.Context()), nil)
	s.equal(fleet.sessions(), []string{})
}

func TestADeadSessionCostsOneConflict(t *testing.T) {
	t.Parallel()
	fleet := newConsulFleet(t)
	s := fleet.open(time.Hour)
	_, err := fleet.server.API.Session().Destroy(s.write(store.Hold, "a", 1).Holder, nil)
	s.is(err, nil)
	s.commit(store.ErrConflict, s.op(store.Hold, "b", 1))
	holder := s.write(store.Hold, "b", 1).Holder
	s.equal(fleet.sessions(), []string{holder})
}

func TestHoldsRenewTheSession(t *testing.T) {
	t.Parallel()
	var renewals atomic.Int64
	s := newConsulFleet(t).openBehind(10*time.Second, func(path string) error {
		if strings.HasPrefix(path, "/v1/session/renew/") {
			renewals.Add(1)
		}
		return nil
	})
	holder := s.write(store.Hold, "a", 1).Holder
	harness.Eventually(t, "a renewal", func() error {
		if s.equal(s.write(store.Hold, "a", 1).Holder, holder); renewals.Load() == 0 {
			return context.DeadlineExceeded
		}
		return nil
	})
}

func TestATTLThatConsulRefusesIsNamed(t *testing.T) {
	t.Parallel()
	s := newConsulFleet(t).open(time.Millisecond)
	s.commit(store.ErrBadTTL, s.op(store.Hold, "a", 1))
}

func TestAnotherValueAtTheSameIndexIsNoticed(t *testing.T) {
	t.Parallel()
	s := newConsulFleet(t).open(time.Hour)
	entry := s.write(store.Put, "a", 1)
	entry.Value = number(2) // what was read before a restore that used the index again
	s.commit(store.ErrWentBack, entry.Check(), s.op(store.Put, "b", 1))
}
