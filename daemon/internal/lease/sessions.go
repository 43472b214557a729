package lease

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/store"
)

// sessions is the one session that locks all the daemon's numbers, and its earlier ones that have yet to be ended.
type sessions struct {
	store   store.Store
	log     *zap.Logger
	current string // empty if there is none
	stale   []string
}

// renew prolongs the current session. One that has ended is no error, since spans do not depend on it.
func (s *sessions) renew(ctx context.Context) error {
	if s.current == "" {
		return nil
	}
	err := s.store.RenewSession(ctx, s.current)
	if errors.Is(err, store.ErrGone) {
		s.noteGone()
		return nil
	}
	return err
}

// noteGone drops a current session that the store says has ended.
func (s *sessions) noteGone() {
	s.log.Info("the session has ended; locking again with a new one")
	s.current = ""
}

// abandon marks the current session to be ended, which unlocks all its records.
func (s *sessions) abandon() {
	session := s.current
	s.current = ""
	s.markStale(session)
}

// markStale marks a session to be ended, unless it is the current one or is empty.
func (s *sessions) markStale(session string) {
	if session != "" && session != s.current && !slices.Contains(s.stale, session) {
		s.stale = append(s.stale, session)
	}
}

func (s *sessions) endStale(ctx context.Context) error {
	for len(s.stale) > 0 {
		// A session that this daemon's token may not end will run out by itself.
		if err := s.store.EndSession(ctx, s.stale[0]); err != nil && !errors.Is(err, store.ErrDenied) {
			return err
		}
		s.stale = s.stale[1:]
	}
	return nil
}
