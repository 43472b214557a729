package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/protocol"
)

func set[T any](ctx context.Context, s *Service, kind *counter.Kind, name string, settings counter.Settings) (shown T, warnings []string, err error) {
	r, err := s.counters.Set(ctx, kind, name, settings)
	if err != nil {
		return shown, nil, err
	}
	s.config.Log.Info("set the settings of a "+kind.Name, zap.String("name", name), zap.String("settings", r.Settings()))
	warnings, err = s.awaitDaemons(ctx)
	return describe[T](r, name, false), warnings, err
}

// SetSequence changes the settings of a sequence that are given, and leaves the others.
func (s *Service) SetSequence(ctx context.Context, name string, changes protocol.SequenceSettings) (protocol.Sequence, error) {
	shown, warnings, err := set[protocol.Sequence](ctx, s, sequence.Kind, name, sequence.Changed(changes))
	shown.Warnings = warnings
	return shown, err
}

// SetPool changes the settings of a pool that are given, and leaves the others.
func (s *Service) SetPool(ctx context.Context, name string, changes protocol.PoolChanges) (protocol.Pool, error) {
	shown, warnings, err := set[protocol.Pool](ctx, s, keys.Kind, name, keys.Changed(changes))
	shown.Warnings = warnings
	return shown, err
}

// Delete deletes a sequence, a scope or a pool.
func (s *Service) Delete(ctx context.Context, kind *counter.Kind, name string) (protocol.Deleted, error) {
	if err := s.counters.Delete(ctx, kind, name); err != nil {
		return protocol.Deleted{}, err
	}
	s.config.Log.Info("deleted a "+kind.Name, zap.String("name", name))
	warnings, err := s.awaitDaemons(ctx)
	return protocol.Deleted{Kind: kind.Name, Name: name, Warnings: warnings}, err
}

// declared is one sequence or pool of a declaration.
type declared struct {
	kind     *counter.Kind
	name     string
	settings counter.Settings
}

// Apply creates and changes sequences and pools to match a declaration, and deletes none. It checks them all
// before it writes any, and can be repeated after a failure. Without apply it only says what it would do.
func (s *Service) Apply(ctx context.Context, declaration protocol.Declaration, apply bool) (protocol.Applied, error) {
	var all []declared
	for _, name := range slices.Sorted(maps.Keys(declaration.Sequences)) {
		all = append(all, declared{sequence.Kind, name, sequence.Declared(declaration.Sequences[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(declaration.Pools)) {
		all = append(all, declared{keys.Kind, name, keys.Declared(declaration.Pools[name])})
	}
	differences, warnings, err := s.compare(ctx, all)
	if err != nil {
		return protocol.Applied{}, err
	}
	report := protocol.Applied{Applied: apply, Differences: differences}
	for i, d := range all {
		if apply && differences[i].Action != protocol.ActionNone {
			differences[i], warnings[i], err = s.counters.Declare(ctx, d.kind, d.name, d.settings, true)
			if err != nil {
				return protocol.Applied{}, err
			}
			s.config.Log.Info("applied the settings of a "+d.kind.Name, zap.String("name", d.name), zap.String("settings", differences[i].After))
		}
		if warnings[i] != "" {
			report.Warnings = append(report.Warnings, warnings[i])
		}
	}
	if apply && slices.ContainsFunc(differences, func(d protocol.Difference) bool { return d.Action == protocol.ActionChange }) {
		unreached, err := s.awaitDaemons(ctx)
		report.Warnings = append(report.Warnings, unreached...)
		return report, err
	}
	return report, nil
}

// compare returns how each declared counter differs from the store, and its warning or "".
// If some cannot be made to match, its error names the first few.
func (s *Service) compare(ctx context.Context, all []declared) (differences []protocol.Difference, warnings []string, _ error) {
	const mostRefusals = 10
	differences = make([]protocol.Difference, 0, len(all))
	var refusals []string
	for _, d := range all {
		difference, warning, err := s.counters.Declare(ctx, d.kind, d.name, d.settings, false)
		refusal, refused := errors.AsType[*protocol.Error](err)
		switch {
		case err == nil:
			differences, warnings = append(differences, difference), append(warnings, warning)
		case !refused || refusal.Status != protocol.BadRequest:
			return nil, nil, err
		case len(refusals) < mostRefusals:
			refusals = append(refusals, fmt.Sprintf("%s %.80q: %s", d.kind.Name, d.name, refusal.Message))
		}
	}
	if len(refusals) > 0 {
		return nil, nil, protocol.Errorf(protocol.BadRequest, "nothing was applied.\n%s", strings.Join(refusals, "\n"))
	}
	return differences, warnings, nil
}
