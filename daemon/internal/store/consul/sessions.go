package consul

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/internal/store"
)

// renewalsPerTTL limits how often a session is renewed, so that commits which come together share one renewal.
// Consul keeps a session for up to twice its TTL, which makes up for a renewal that was left out.
const renewalsPerTTL = 12

// sessions is the one session that locks all keys which this process holds, and the stale ones that are yet to be destroyed.
type sessions struct {
	store *Store
	ttl   time.Duration
	turn  chan struct{} // full while a session is being created or renewed

	mutex   sync.Mutex
	current string // empty if there is none
	renewed time.Time
	stale   []string
}

func newSessions(s *Store, ttl time.Duration) *sessions {
	return &sessions{store: s, ttl: ttl, turn: make(chan struct{}, 1)}
}

// LetGo implements store.Store. A session that a restore brings back is never renewed, and so runs out.
func (s *Store) LetGo(ctx context.Context) error {
	// The turn comes once a creation that is under way has given its ID.
	err := s.sessions.takeTurn(ctx)
	session, _ := s.sessions.latest()
	s.sessions.retire(session)
	if err != nil {
		return s.explain(err)
	}
	<-s.sessions.turn
	return s.sessions.destroyStale(ctx)
}

func (s *sessions) takeTurn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.store.timeout)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// live returns a session that was created or renewed a moment ago.
func (s *sessions) live(ctx context.Context) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", s.store.explain(err)
	}
	if err := s.takeTurn(ctx); err != nil {
		return "", s.store.explain(err)
	}
	var session string
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.turn }()
		var err error
		session, err = s.renewOrCreate(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return session, err
	case <-ctx.Done():
		return "", s.store.explain(ctx.Err())
	}
}

func (s *sessions) renewOrCreate(ctx context.Context) (string, error) {
	session, renewed := s.latest()
	if session != "" && time.Since(renewed) < s.ttl/renewalsPerTTL {
		return session, nil
	}
	sent := time.Now()
	alive, err := s.renew(ctx, session)
	if err == nil && !alive {
		// Consul chooses the ID, so a creation that was cancelled would leave a session that nobody can destroy.
		session, err = s.create(context.WithoutCancel(ctx))
	}
	if err != nil {
		return "", err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.current, s.renewed = session, sent
	return session, nil
}

func (s *sessions) latest() (session string, renewed time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.current, s.renewed
}

// retire stops the use of one of this process's sessions, and marks it to be destroyed.
func (s *sessions) retire(session string) {
	s.mutex.Lock()
	if s.current == session {
		s.current = ""
	}
	s.mutex.Unlock()
	s.noteStale(session)
}

// noteStale marks a session to be destroyed, unless it is the current one.
func (s *sessions) noteStale(session string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if session != "" && session != s.current && !slices.Contains(s.stale, session) {
		s.stale = append(s.stale, session)
	}
}

// destroyStale stops at the first failure, and forgets only the sessions that it has dealt with.
func (s *sessions) destroyStale(ctx context.Context) error {
	s.mutex.Lock()
	stale := slices.Clone(s.stale)
	s.mutex.Unlock()
	for _, session := range stale {
		// A session that this daemon's token may not destroy will run out by itself.
		if err := s.destroy(ctx, session); err != nil && !errors.Is(err, store.ErrDenied) {
			return err
		}
		s.mutex.Lock()
		s.stale = slices.DeleteFunc(s.stale, func(other string) bool { return other == session })
		s.mutex.Unlock()
	}
	return nil
}

func (s *sessions) create(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.store.timeout)
	defer cancel()
	session, _, err := s.store.client.Session().CreateNoChecks(&api.SessionEntry{
		Name:      "idgen " + s.store.prefix,
		TTL:       s.ttl.String(),
		Behavior:  api.SessionBehaviorRelease, // deleting the key would drop its ceiling
		LockDelay: time.Millisecond,           // 0 would mean 15 s
	}, writing(ctx))
	if err != nil && strings.Contains(err.Error(), "Invalid Session TTL") {
		return "", fmt.Errorf("%w: %w", store.ErrBadTTL, err)
	}
	return session, s.store.explain(err)
}

// renew reports whether Consul still knows the session. A deposed leader may wrongly say that it does.
func (s *sessions) renew(ctx context.Context, session string) (alive bool, err error) {
	if session == "" {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.store.timeout)
	defer cancel()
	entry, _, err := s.store.client.Session().Renew(session, writing(ctx))
	return entry != nil, s.store.explain(err)
}

func (s *sessions) destroy(ctx context.Context, session string) error {
	ctx, cancel := context.WithTimeout(ctx, s.store.timeout)
	defer cancel()
	_, err := s.store.client.Session().Destroy(session, writing(ctx))
	if err != nil && strings.Contains(err.Error(), "Unknown session") { // how Consul 1.7 with ACLs says "already ended"
		return nil
	}
	return s.store.explain(err)
}
