package daemon

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

// tokenFile is the HTTP token. It is read again after a second, so that a rotated Secret needs no restart.
type tokenFile struct {
	path string

	mu     sync.Mutex
	token  string
	readAt time.Time
}

func openTokenFile(path string) (*tokenFile, error) {
	f := &tokenFile{path: path}
	return f, f.read()
}

func (f *tokenFile) read() error {
	f.readAt = time.Now()
	data, err := os.ReadFile(f.path)
	if err != nil {
		return fmt.Errorf("%w; name a file that idgen can read", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if token == "" || strings.ContainsAny(token, "\r\n") {
		return fmt.Errorf("%s is empty or has several lines; put one token in it", f.path)
	}
	f.token = token
	return nil
}

func (f *tokenFile) current() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) > time.Second {
		_ = f.read() // the last good token stands while the file is being replaced
	}
	return f.token
}
