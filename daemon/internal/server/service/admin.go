package service

import (
	"context"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/admin/backup"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/protocol"
)

// maxInquiries bounds the store calls that any local user can have under way by asking how things stand.
const maxInquiries = 8

// inquire calls ask once fewer than maxInquiries others are under way, or refuses after max-wait.
func inquire[T any](ctx context.Context, s *Service, ask func() (T, error)) (answer T, err error) {
	select {
	case s.inquiries <- struct{}{}:
		defer func() { <-s.inquiries }()
		return ask()
	case <-ctx.Done():
	case <-time.After(s.config.IDs.MaxWait):
	}
	return answer, protocol.Errorf(protocol.Busy, "%d other requests are waiting for the store; try again", maxInquiries)
}

func create[T any](ctx context.Context, s *Service, kind *counter.Kind, name string, settings counter.Settings) (shown T, created bool, err error) {
	r, created, err := s.counters.CreateWith(ctx, kind, name, settings)
	if err != nil {
		return shown, false, err
	}
	if created {
		s.config.Log.Info("created a "+kind.Name, zap.String("name", name), zap.String("settings", r.Settings()))
	}
	return describe[T](r, name, false), created, nil
}

// CreateSequence makes a sequence, unless one of that name and those settings exists.
func (s *Service) CreateSequence(ctx context.Context, name string, settings protocol.SequenceSettings) (protocol.Sequence, error) {
	if _, err := sequence.New(settings); err != nil {
		return protocol.Sequence{}, err
	}
	shown, created, err := create[protocol.Sequence](ctx, s, sequence.Kind, name, sequence.Declared(settings))
	shown.Created = created
	return shown, err
}

// AdvanceSequence makes later values of a sequence greater than value. The name may be NAME/SCOPE; a family moves all its scopes.
func (s *Service) AdvanceSequence(ctx context.Context, name string, value uint64) (protocol.Sequence, error) {
	kind, update := sequence.KindOf(name), s.counters.Update
	if kind == sequence.ScopeKind {
		update = s.counters.UpdateScope
	}
	r, err := update(ctx, kind, name, sequence.Advance(name, value))
	if err != nil {
		return protocol.Sequence{}, err
	}
	s.config.Log.Info("advanced a sequence", zap.String("name", name), zap.Uint64("past", value))
	return describe[protocol.Sequence](r, name, s.fleet.NeedsRecovery()), nil
}

// CreatePool makes a pool, unless one of that name and those settings exists.
func (s *Service) CreatePool(ctx context.Context, name string, settings protocol.PoolSettings) (protocol.Pool, error) {
	fresh, err := keys.New(settings)
	if err != nil {
		return protocol.Pool{}, err
	}
	shown, created, err := create[protocol.Pool](ctx, s, keys.Kind, name, keys.Declared(settings))
	if err != nil {
		return protocol.Pool{}, err
	}
	shown.Created = created
	if created {
		shown.Warnings = s.filterWarnings(name, settings)
	}
	shown.Warnings = append(shown.Warnings, s.overlapWarnings(ctx, name, fresh, created)...)
	return shown, nil
}

// Export returns the store's contents as a backup.
func (s *Service) Export(ctx context.Context) (*backup.Snapshot, error) {
	if _, err := s.fleet.Sync(ctx); err != nil {
		return nil, err
	}
	return backup.Export(ctx, s.config.Store, false, time.Now())
}

// Import raises the store's counters and ceilings to those of an export.
// With final, the caller vouches that nothing has been issued since a retired store wrote the file, however old it is.
func (s *Service) Import(ctx context.Context, file []byte, final bool) (protocol.Imported, error) {
	contents, err := backup.Parse(file)
	if err != nil {
		return protocol.Imported{}, err
	}
	done, err := contents.Import(ctx, backup.Target{Layout: s.config.Layout, Counters: s.counters, Leases: s.leases, Now: s.config.Clock.Now().Wall}, final)
	if err == nil {
		err = s.counters.Recount(ctx)
	}
	if err == nil {
		s.config.Log.Info("imported a file", zap.Int("machines", done.Machines), zap.Int("sequences", done.Sequences),
			zap.Int("pools", done.Pools), zap.Bool("blocked", done.Blocked), zap.String("treatment", string(done.Treatment)))
	}
	return done, err
}

// Recover skips sequences and pools ahead and unblocks them, or without apply says what that would do.
func (s *Service) Recover(ctx context.Context, margins counter.Margins, apply bool) (protocol.Recovery, error) {
	return s.counters.Recover(ctx, margins, apply)
}
