package service

import (
	"context"
	"io"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/admin/aside"
	"example.com/idgen/daemon/internal/admin/backup"
	"example.com/idgen/daemon/internal/admin/recovery"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/restore"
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

func create[T any](ctx context.Context, s *Service, kind *counter.Kind, name string, settings counter.Settings) (shown T, created bool, warnings []string, err error) {
	made, err := s.counters.Create(ctx, kind, name, settings)
	if err != nil {
		return shown, false, nil, err
	}
	if made.Created {
		s.config.Log.Info("created a "+kind.Name, zap.String("name", name), zap.String("settings", made.Record.Settings()))
	}
	if made.Warning != "" {
		warnings = []string{made.Warning}
	}
	return describe[T](made.Record, name, s.guard.Standing().Blocked), made.Created, warnings, nil
}

// CreateSequence makes a sequence, unless one of that name and those settings exists.
func (s *Service) CreateSequence(ctx context.Context, name string, settings protocol.SequenceSettings) (protocol.Sequence, error) {
	if _, err := sequence.New(settings); err != nil {
		return protocol.Sequence{}, err
	}
	shown, created, warnings, err := create[protocol.Sequence](ctx, s, sequence.Kind, name, sequence.Declared(settings))
	shown.Created, shown.Warnings = created, warnings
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
	shown := describe[protocol.Sequence](r, name, s.guard.Standing().Blocked)
	shown.Warnings, err = s.awaitDaemons(ctx)
	return shown, err
}

// CreatePool makes a pool, unless one of that name and those settings exists.
func (s *Service) CreatePool(ctx context.Context, name string, settings protocol.PoolSettings) (protocol.Pool, error) {
	fresh, err := keys.New(settings)
	if err != nil {
		return protocol.Pool{}, err
	}
	shown, created, warnings, err := create[protocol.Pool](ctx, s, keys.Kind, name, keys.Declared(settings))
	if err != nil {
		return protocol.Pool{}, err
	}
	shown.Created = created
	shown.Warnings = append(warnings, s.overlapWarnings(ctx, name, fresh, created)...)
	return shown, nil
}

// Export returns the store's contents as a backup.
func (s *Service) Export(ctx context.Context) (*backup.Snapshot, error) {
	view, err := s.guard.Read(ctx)
	if err != nil {
		return nil, err
	}
	if view.Trust == restore.NoFleet {
		return nil, view.Refusal()
	}
	return backup.Export(ctx, s.config.Store, false, time.Now())
}

// Import raises the store's counters and ceilings to those of an export.
// With final, the caller vouches that nothing has been issued since a retired store wrote the file.
func (s *Service) Import(ctx context.Context, file io.Reader, final bool) (protocol.Imported, error) {
	contents, err := backup.Parse(file)
	if err != nil {
		return protocol.Imported{}, err
	}
	into := backup.Target{Guard: s.guard, Counters: s.counters, Store: s.config.Store, Layout: s.config.Layout, Now: s.config.Clock.Now().Wall}
	done, err := contents.Import(ctx, into, final)
	if err == nil {
		err = aside.Publish(ctx, s.config.Node)
	}
	if err == nil {
		s.config.Log.Info("imported a file", zap.Int("machines", done.Machines), zap.Int("sequences", done.Sequences),
			zap.Int("pools", done.Pools), zap.Bool("blocked", done.Blocked), zap.String("treatment", string(done.Treatment)))
	}
	return done, err
}

// Recover skips sequences and pools ahead and unblocks them, or without apply says what that would do.
func (s *Service) Recover(ctx context.Context, request recovery.Request, apply bool) (protocol.Recovery, error) {
	report, err := recovery.Fleet{Guard: s.guard, Counters: s.counters, Store: s.config.Store, Clock: s.config.Clock}.Recover(ctx, request, apply)
	if err == nil && apply {
		s.config.Log.Info("recovered sequences and pools", zap.Bool("nothing_lost", request.NothingLost), zap.Uint64("margin", request.Margin),
			zap.Int("counters", len(report.Counters)+report.MoreCounters), zap.Int("still_blocked", len(report.Refused)+report.MoreRefused))
	}
	return report, err
}

// AdvanceAll is AdvanceSequence for many sequences and scopes, by name. Without apply it only says what it would do.
func (s *Service) AdvanceAll(ctx context.Context, values map[string]uint64, apply bool) (protocol.Advanced, error) {
	done, err := sequence.AdvanceAll(ctx, s.counters, values, apply)
	if err != nil || !apply {
		return done, err
	}
	s.config.Log.Info("advanced sequences and scopes", zap.Int("advanced", done.Advanced), zap.Int("started", done.Started))
	unreached, err := s.awaitDaemons(ctx)
	done.Warnings = append(done.Warnings, unreached...)
	return done, err
}
