// Package tokenfile follows a file that holds a secret token, so that the token can be replaced without a restart.
package tokenfile

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// readLimit is how long Refresh waits for the file system.
const readLimit = time.Second

// maxBytes is far more than any token has.
const maxBytes = 64 << 10

// File keeps the last token that its file held. It is safe for concurrent use.
type File struct {
	path string

	mu      sync.Mutex
	state   State
	token   string
	reading *reading // nil unless a read is under way
}

// State is how the reading of a file has gone.
type State struct {
	Path   string
	ReadAt time.Time // when the file last gave a token; zero if it never has
	Err    error     // why the latest read gave none; it names the file
}

type reading struct {
	deadline time.Time
	done     chan struct{}
}

// New returns a File that has not been read yet.
func New(path string) *File { return &File{path: path, state: State{Path: path}} }

// Token returns the last token that was read, or "" if there has been none.
func (f *File) Token() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.token
}

// State returns the outcome of the reads so far.
func (f *File) State() State {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state
}

// Refresh reads the file again. If that fails, the last token stays in use, and State says why.
// A read that hangs holds callers up for readLimit in all, and no other begins until it has ended.
func (f *File) Refresh() {
	f.mu.Lock()
	if f.reading == nil {
		f.reading = &reading{deadline: time.Now().Add(readLimit), done: make(chan struct{})}
		go f.read()
	}
	current := f.reading
	f.mu.Unlock()

	select {
	case <-current.done:
	case <-time.After(time.Until(current.deadline)):
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.reading == current {
			f.state.Err = fmt.Errorf("reading %s has taken more than %v; check the file and its disk", f.path, readLimit)
		}
	}
}

func (f *File) read() {
	token, err := readToken(f.path)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state.Err = err
	if err == nil {
		f.token, f.state.ReadAt = token, time.Now()
	}
	close(f.reading.done)
	f.reading = nil
}

func readToken(path string) (string, error) {
	data, err := readStart(path)
	if err != nil {
		return "", fmt.Errorf("%w; name a file that idgen can read", err)
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("%s has more than %d bytes; put one token in it", path, maxBytes)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if token == "" || strings.ContainsAny(token, "\r\n") {
		return "", fmt.Errorf("%s is empty or has several lines; put one token in it", path)
	}
	return token, nil
}

// readStart returns one byte more than maxBytes at most.
func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}
