package consul

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/internal/store"
)

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, ops ...store.Op) (uint64, error) {
	var session string
	var err error
	if slices.ContainsFunc(ops, func(op store.Op) bool { return op.Verb == store.Hold }) {
		if session, err = s.sessions.live(ctx); err != nil {
			return 0, err
		}
	}
	if len(s.transaction(session, ops)) > maxTransaction {
		if ops, err = s.unlockFirst(ctx, session, ops); err != nil {
			return 0, err
		}
	}
	index, err := s.send(ctx, session, ops)
	if err == nil && (session != "" || slices.ContainsFunc(ops, takesLock)) {
		_ = s.sessions.destroyStale(ctx) // The commit stands. What is left is tried again by the next one, and by LetGo.
	}
	return index, err
}

// takesLock reports whether an op replaces or removes a lock.
func takesLock(op store.Op) bool {
	return op.Over.Holder != "" && (op.Verb == store.Hold || op.Verb == store.Free)
}

// unlockFirst makes room in a transaction that takes many keys from other sessions, at three operations each.
// It unlocks those keys without changing their values, and returns the ops that then remain to be committed.
func (s *Store) unlockFirst(ctx context.Context, session string, ops []store.Op) ([]store.Op, error) {
	unlocks := make([]store.Op, len(ops))
	for i, op := range ops {
		unlocks[i] = op.Over.Check()
		if takesLock(op) && op.Over.Holder != session {
			unlocks[i] = store.Op{Verb: store.Free, Over: op.Over, Value: op.Over.Value}
		}
	}
	index, err := s.send(ctx, session, unlocks)
	if err != nil {
		return nil, err
	}
	remaining := slices.Clone(ops)
	for i, unlock := range unlocks {
		if unlock.Verb == store.Free {
			remaining[i].Over.Index, remaining[i].Over.Holder = index, ""
		}
	}
	return remaining, nil
}

// transaction returns Consul's operations for ops: all the checks, a get of the first key, and then the writes.
func (s *Store) transaction(session string, ops []store.Op) api.TxnOps {
	var checks, writes api.TxnOps
	for _, op := range ops {
		key, holder := s.prefix+op.Over.Key, op.Over.Holder
		check := &api.KVTxnOp{Verb: api.KVCheckIndex, Key: key, Index: op.Over.Index}
		if !op.Over.Exists() {
			check.Verb = api.KVCheckNotExists
		}
		checks = append(checks, &api.TxnOp{KV: check})

		write := func(verb api.KVOp, session string) {
			// Consul leaves the index alone if a write changes nothing, and then two writers would both win. New flags are a change.
			writes = append(writes, &api.TxnOp{KV: &api.KVTxnOp{Verb: verb, Key: key, Value: op.Value, Session: session, Flags: op.Over.Index}})
		}
		switch {
		case op.Verb == store.Check:
		case op.Verb == store.Hold:
			if holder != "" && holder != session {
				write(api.KVUnlock, holder)
			}
			write(api.KVLock, session)
		case op.Verb == store.Free && holder != "":
			write(api.KVUnlock, holder)
		default:
			write(api.KVSet, "")
		}
	}
	if first := ops[0].Over; first.Exists() {
		checks = append(checks, &api.TxnOp{KV: &api.KVTxnOp{Verb: api.KVGet, Key: s.prefix + first.Key}})
	}
	return append(checks, writes...)
}

// send commits ops in one transaction, and notes what its outcome says about sessions.
func (s *Store) send(ctx context.Context, session string, ops []store.Op) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	ok, response, err := s.transact(ctx, s.transaction(session, ops))
	if err == nil && !ok {
		if slices.ContainsFunc(response.Errors, func(e *api.TxnError) bool { return strings.Contains(e.What, "invalid session") }) {
			s.sessions.retire(session)
		}
		return 0, fmt.Errorf("%w: %.300s", store.ErrConflict, response.Errors[0].What)
	}
	// A write that may have landed may have removed the last trace of a session, so this does not wait for a success.
	for _, op := range ops {
		if takesLock(op) && !errors.Is(err, store.ErrDenied) {
			s.sessions.noteStale(op.Over.Holder)
		}
	}
	if err != nil {
		return 0, err
	}

	var index uint64
	var firstValue []byte
	for _, result := range response.Results {
		if result.KV == nil {
			continue
		}
		index = max(index, result.KV.ModifyIndex)
		if result.KV.Key == s.prefix+ops[0].Over.Key && len(result.KV.Value) > 0 { // Only the result of a get carries a value.
			firstValue = result.KV.Value
		}
	}
	//safeguard:consul-first-value
	if !bytes.Equal(firstValue, ops[0].Over.Value) {
		return 0, store.ErrWentBack
	}
	return index, nil
}
