package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/store"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func openAt(t *testing.T, path string) (*Store, error) {
	t.Helper()
	folder, err := state.Open(path)
	check(t, err)
	t.Cleanup(folder.Close)
	return Open(folder)
}

func newStore(t *testing.T) *Store {
	t.Helper()
	s, err := openAt(t, t.TempDir())
	check(t, err)
	return s
}

// reopen returns the store that the next process would find.
func reopen(t *testing.T, s *Store) *Store {
	t.Helper()
	s.folder.Close()
	s, err := openAt(t, s.folder.Path())
	check(t, err)
	return s
}

func (s *Store) pathOf(name string) string { return filepath.Join(s.folder.Path(), name) }

func put(key string, index uint64, value int) store.Op {
	return store.Entry{Key: key, Index: index}.Put(fmt.Append(nil, value))
}

// number returns the value of a key, or 0 if it is missing, and its index.
func number(s *Store, key string) (value int, index uint64) {
	entries, _ := s.Read(context.Background(), key)
	value, _ = strconv.Atoi(string(entries[0].Value))
	return value, entries[0].Index
}

// waitForQueue waits until a write is under way, and so many changes wait behind it.
func waitForQueue(s *Store, length int) {
	for reached := false; !reached; time.Sleep(time.Millisecond) {
		s.mu.Lock()
		reached = s.writing && len(s.queue) == length
		s.mu.Unlock()
	}
}

// hang starts a commit whose write blocks on a FIFO. Calling release lets that write go on, and fail.
func hang(t *testing.T, s *Store) (result <-chan error, release func()) {
	t.Helper()
	for writing := true; writing; time.Sleep(time.Millisecond) {
		s.mu.Lock()
		writing = s.writing
		s.mu.Unlock()
	}
	check(t, syscall.Mkfifo(s.pathOf("store.json.new"), 0o600))
	done := make(chan error, 1)
	go func() {
		_, err := s.Commit(context.Background(), put("hung", 0, 1))
		done <- err
	}()
	waitForQueue(s, 0)
	return done, func() {
		fifo, err := os.Open(s.pathOf("store.json.new"))
		check(t, err)
		_, err = io.Copy(io.Discard, fifo)
		check(t, err, fifo.Close())
	}
}

func TestCallsEndWhileTheDiskHangs(t *testing.T) {
	if testing.Short() {
		t.Skip("this waits out the limit on a hung disk; run it without -short")
	}
	t.Parallel()
	s := newStore(t)
	hung, release := hang(t, s)
	wantDisk := func(err error) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(err), "the disk of the state folder "+s.folder.Path()) {
			t.Errorf("want an error that names the disk and the folder, got %v", err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		waitForQueue(s, 1)
		cancel()
	}()
	_, err := s.Commit(ctx, put("withdrawn", 0, 1))
	wantDisk(err)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("want the context's error, got %v", err)
	}
	if entries, err := s.List(t.Context(), ""); len(entries) > 0 || err != nil {
		t.Errorf("a read shows %v, %v, though nothing is on disk", entries, err)
	}
	wantDisk(s.LetGo(t.Context()))
	wantDisk(<-hung)

	release()
	_, err = s.Commit(t.Context(), put("later", 0, 1))
	check(t, err)
	if entries, _ := s.List(t.Context(), ""); len(entries) != 1 {
		t.Errorf("want only the later commit, got %v", entries)
	}
}

func TestCommitsThatArriveTogetherLandTogether(t *testing.T) {
	t.Parallel()
	const count = 300
	s := newStore(t)
	_, release := hang(t, s)
	var commits sync.WaitGroup
	for i := range count {
		commits.Go(func() {
			_, err := s.Commit(t.Context(), put(fmt.Sprint("f/", i), 0, i))
			entries, _ := s.List(t.Context(), "f/")
			if err != nil || len(entries) != count {
				t.Errorf("a commit ended with %v, when %d of %d had landed", err, len(entries), count)
			}
		})
	}
	waitForQueue(s, count)
	release()
	commits.Wait()
}

func TestRacingIncrementsAreOnDiskBeforeTheyShow(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	var wins [4]atomic.Int64
	var writers sync.WaitGroup
	for seed := range uint64(12) {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 30 {
				counter := random.IntN(len(wins))
				key := fmt.Sprint(counter)
				value, index := number(s, key)
				reopened, err := load(s.folder)
				if err != nil {
					t.Error(err)
					return
				}
				if onDisk, _ := number(reopened, key); onDisk < value {
					t.Errorf("a read showed %d while the file held %d", value, onDisk)
				}
				_, err = s.Commit(t.Context(), put(key, index, value+1))
				if err == nil {
					wins[counter].Add(1)
				} else if _, now := number(s, key); !errors.Is(err, store.ErrConflict) || now == index {
					t.Errorf("got %v, and the index went from %d to %d", err, index, now)
				}
			}
		})
	}
	writers.Wait()
	reopened, err := load(s.folder)
	check(t, err)
	for counter := range wins {
		if value, _ := number(reopened, fmt.Sprint(counter)); int64(value) != wins[counter].Load() {
			t.Errorf("counter %d is %d after %d confirmed increments", counter, value, wins[counter].Load())
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	for _, op := range []store.Op{put("\xff", 0, 1), store.Entry{Key: "a"}.Put([]byte("{")), store.Entry{Key: "a"}.Put([]byte("{\n}"))} {
		if _, err := s.Commit(t.Context(), op); !strings.Contains(fmt.Sprint(err), "takes only") {
			t.Errorf("%+v gave %v", op, err)
		}
	}
	s.Close()
	if _, err := s.Commit(t.Context(), put("late", 0, 1)); !errors.Is(err, errClosed) {
		t.Errorf("a commit after Close gave %v", err)
	}
}
