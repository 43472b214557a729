// Package consul keeps idgen's records in Consul's key-value store.
package consul

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/internal/tokenfile"
)

// maxTransaction is how many operations every version of Consul takes in one transaction.
const maxTransaction = 64

// Store is a store.Store on Consul. A hold is a lock, and its holder a session.
type Store struct {
	client  *api.Client
	http    *http.Client
	token   *tokenfile.File
	address string
	tenancy tenancy
	prefix  string
	timeout time.Duration

	sessions *sessions
}

// Address returns where the store looks for its records: Consul's address, and the partition and namespace if any.
func (s *Store) Address() string { return s.address + s.tenancy.describe() }

// Close drops idle connections.
func (s *Store) Close() { s.http.CloseIdleConnections() }

// MaxOps implements store.Store. A checked write takes two of a transaction's operations, and reading the first value one.
func (s *Store) MaxOps() int { return (maxTransaction - 1) / 2 }

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, keys ...string) ([]store.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	ops := make(api.TxnOps, len(keys))
	for i, key := range keys {
		ops[i] = &api.TxnOp{KV: &api.KVTxnOp{Verb: api.KVGet, Key: s.prefix + key}}
	}
	for {
		ok, response, err := s.transact(ctx, ops)
		if err != nil {
			return nil, err
		}
		if ok {
			return s.entriesFor(ops, response.Results)
		}
		// Getting a missing key fails the whole transaction. Asking again, with the
		// claim that those keys are missing, keeps the answer one snapshot.
		for _, failure := range response.Errors {
			if failure.OpIndex >= len(ops) || !strings.Contains(failure.What, "exist") {
				return nil, s.explain(errors.New(failure.What))
			}
			if op := ops[failure.OpIndex].KV; op.Verb == api.KVGet {
				op.Verb = api.KVCheckNotExists
			} else {
				op.Verb = api.KVGet
			}
		}
	}
}

func (s *Store) entriesFor(ops api.TxnOps, results api.TxnResults) ([]store.Entry, error) {
	found := make(map[string]*api.KVPair, len(results))
	for _, result := range results {
		if result.KV != nil {
			found[result.KV.Key] = result.KV
		}
	}
	entries := make([]store.Entry, len(ops))
	for i, op := range ops {
		pair := found[op.KV.Key]
		if pair == nil && op.KV.Verb == api.KVGet {
			return nil, s.denied("reading " + op.KV.Key) // Consul silently drops what the token may not read
		}
		if pair == nil {
			pair = &api.KVPair{Key: op.KV.Key}
		}
		entries[i] = s.entry(pair)
	}
	return entries, nil
}

func (s *Store) entry(pair *api.KVPair) store.Entry {
	return store.Entry{Key: strings.TrimPrefix(pair.Key, s.prefix), Value: pair.Value, Index: pair.ModifyIndex, Holder: pair.Session}
}

// List implements store.Store. A token without rights gets an empty list, so callers also Read.
func (s *Store) List(ctx context.Context, folder string) ([]store.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	pairs, _, err := s.client.KV().List(s.prefix+folder, consistent(ctx))
	if err != nil {
		return nil, s.explain(err)
	}
	entries := make([]store.Entry, len(pairs))
	for i, pair := range pairs {
		entries[i] = s.entry(pair)
	}
	return entries, nil
}

// Keys implements store.KeyLister.
func (s *Store) Keys(ctx context.Context, prefix string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	keys, _, err := s.client.KV().Keys(s.prefix+prefix, "", consistent(ctx))
	for i, key := range keys {
		keys[i] = key[len(s.prefix):]
	}
	return keys, s.explain(err)
}

// Wait implements store.Store.
func (s *Store) Wait(ctx context.Context, key string, index uint64, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit+limit/16+s.timeout) // Consul adds up to a sixteenth
	defer cancel()
	options := &api.QueryOptions{WaitIndex: index, WaitTime: limit}
	_, _, err := s.client.KV().Get(s.prefix+key, options.WithContext(ctx))
	return s.explain(err)
}

// transact runs a transaction. If it was rolled back, the response has at least one error.
func (s *Store) transact(ctx context.Context, ops api.TxnOps) (bool, *api.TxnResponse, error) {
	for _, op := range ops {
		// Unlike every other call, a transaction ignores the query's tenancy.
		op.KV.Partition, op.KV.Namespace = s.tenancy.partition, s.tenancy.namespace
	}
	ok, response, _, err := s.client.Txn().Txn(ops, consistent(ctx))
	if err != nil {
		return false, nil, s.explain(err)
	}
	if ok != (len(response.Errors) == 0) || ok && len(response.Results) == 0 && ops[len(ops)-1].KV.Value != nil {
		return false, nil, s.explain(errors.New("the reply is not that of a transaction"))
	}
	// A missing right looks like any other rollback.
	for _, failure := range response.Errors {
		if strings.Contains(failure.What, "Permission denied") {
			return false, nil, s.denied("a transaction under " + s.prefix)
		}
	}
	return ok, response, nil
}

func consistent(ctx context.Context) *api.QueryOptions {
	return (&api.QueryOptions{RequireConsistent: true}).WithContext(ctx)
}

func writing(ctx context.Context) *api.WriteOptions { return (&api.WriteOptions{}).WithContext(ctx) }
