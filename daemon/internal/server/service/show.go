package service

import (
	"context"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/protocol"
)

// described is a record that can show itself to users as a T.
type described[T any] interface {
	Describe(name string, blocked bool) T
}

func describe[T any](r counter.Record, name string, blocked bool) T {
	r.Tidy(time.Now())
	return r.(described[T]).Describe(name, blocked)
}

func show[T any](ctx context.Context, s *Service, kind *counter.Kind, name string) (T, error) {
	return inquire(ctx, s, func() (shown T, err error) {
		r, blocked, err := s.counters.Get(ctx, kind, name)
		if err != nil {
			return shown, err
		}
		return describe[T](r, name, blocked), nil
	})
}

// ShowSequence returns the stored state of a sequence, or of a scope if the name is NAME/SCOPE.
func (s *Service) ShowSequence(ctx context.Context, name string) (protocol.Sequence, error) {
	return show[protocol.Sequence](ctx, s, sequence.KindOf(name), name)
}

// ShowPool returns the stored state of a pool.
func (s *Service) ShowPool(ctx context.Context, name string) (protocol.Pool, error) {
	return show[protocol.Pool](ctx, s, keys.Kind, name)
}

// Page selects part of a list that is in order of name.
type Page struct {
	Prefix string // only names that start with it
	After  string // only names that sort above it
	Limit  int    // at most so many; 0 for all
}

// listPage returns a page of the counters whose names start with folder, which the page's own names leave out. present gives
// the record to show for a stored one, or nil to leave it out. If more follow, nextAfter is the After of the next page.
func listPage[T any](ctx context.Context, s *Service, kind *counter.Kind, folder string, page Page,
	present func(counter.Record) counter.Record,
) (shown []T, nextAfter string, err error) {
	view, err := s.config.Node.Guard.Read(ctx)
	if err != nil {
		return nil, "", err
	}
	shown = []T{}
	var last string
	err = s.counters.Walk(ctx, kind, folder+page.Prefix, folder+page.After, func(c counter.Named) bool {
		r := present(c.Record)
		switch {
		case r == nil:
		case page.Limit > 0 && len(shown) == page.Limit:
			nextAfter = strings.TrimPrefix(last, folder)
		default:
			shown, last = append(shown, describe[T](r, c.Name, view.Blocked)), c.Name
		}
		return nextAfter == ""
	})
	return shown, nextAfter, err
}

func unlessDeleted(r counter.Record) counter.Record {
	if counter.Live(r) {
		return r
	}
	return nil
}

// Sequences returns the stored state of a page of the sequences.
func (s *Service) Sequences(ctx context.Context, page Page) (protocol.Sequences, error) {
	return inquire(ctx, s, func() (all protocol.Sequences, err error) {
		all.Sequences, all.NextAfter, err = listPage[protocol.Sequence](ctx, s, sequence.Kind, "", page, unlessDeleted)
		return all, err
	})
}

// Scopes returns the stored state of a page of a family's scopes.
func (s *Service) Scopes(ctx context.Context, name string, page Page) (protocol.Sequences, error) {
	return inquire(ctx, s, func() (all protocol.Sequences, err error) {
		stored, _, err := s.counters.Get(ctx, sequence.Kind, name)
		if err != nil {
			return all, err
		}
		family, err := counter.AsFamily(sequence.Kind, name, stored)
		if err != nil {
			return all, err
		}
		all.Sequences, all.NextAfter, err = listPage[protocol.Sequence](ctx, s, sequence.ScopeKind, name+"/", page, func(r counter.Record) counter.Record {
			if counter.BelongsTo(r, family) {
				return family.Member(r)
			}
			return nil
		})
		return all, err
	})
}

// Pools returns the stored state of a page of the pools.
func (s *Service) Pools(ctx context.Context, page Page) (protocol.Pools, error) {
	return inquire(ctx, s, func() (all protocol.Pools, err error) {
		all.Pools, all.NextAfter, err = listPage[protocol.Pool](ctx, s, keys.Kind, "", page, unlessDeleted)
		return all, err
	})
}
