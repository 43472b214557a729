//go:build unix

package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/activation"

	"example.com/idgen/daemon/internal/logqueue"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

// listeners is the Unix socket, first, and any others.
type listeners []net.Listener

func (all listeners) close() {
	for _, listener := range all {
		_ = listener.Close()
	}
}

func (all listeners) socketPath() string { return all[0].Addr().String() }

// listen takes over the sockets that systemd passes, and opens those that it does not.
func (p *plan) listen(stateDir string) (listeners, error) {
	passed, err := activation.Listeners()
	if err != nil {
		return nil, fmt.Errorf("cannot use the sockets that systemd passed: %w", err)
	}
	var unix, tcp listeners
	for _, listener := range passed {
		switch listener.(type) {
		case *net.UnixListener:
			unix = append(unix, listener)
		case *net.TCPListener:
			tcp = append(tcp, listener)
		}
	}
	if len(unix) == 0 {
		listener, err := p.listenUnix(stateDir)
		if err != nil {
			return nil, err
		}
		unix = listeners{listener}
	}
	if len(tcp) == 0 && p.HTTP != "" {
		listener, err := net.Listen("tcp", p.HTTP)
		if err != nil {
			unix.close()
			return nil, fmt.Errorf("cannot serve HTTP: %w; choose another address with --http", err)
		}
		tcp = listeners{listener}
	}
	return append(unix, tcp...), nil
}

func (p *plan) listenUnix(stateDir string) (net.Listener, error) {
	listener, err := socket.Listen(cmp.Or(p.Socket, protocol.DefaultSocket), p.SocketMode, p.group)
	// Only a daemon that stands alone may move: a fleet member's clients must find it where they were told.
	if p.Socket != "" || p.Store != StoreLocal || !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return listener, err
	}
	private, err := filepath.Abs(filepath.Join(stateDir, "idgen.sock"))
	if err != nil || len(private) > socket.MaxPath {
		if stateDir, err = os.MkdirTemp("", "idgen"); err != nil {
			return nil, fmt.Errorf("there is no place for a socket: %w; name one with --socket", err)
		}
		private = filepath.Join(stateDir, "idgen.sock")
	}
	return socket.Listen(private, p.SocketMode, p.group)
}

// greet prints how to get an ID.
func greet(path string) {
	quoted := path
	if strings.Trim(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") != "" {
		quoted = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	command, export := "idgen", ""
	if self, _ := os.Executable(); strings.Contains(self, "/go-build") {
		command = "go run ./cmd/idgen"
	}
	if path != protocol.DefaultSocket {
		export = fmt.Sprintf("  export %s=%s\n", protocol.SocketVariable, quoted)
	}
	// Standard output may be a pipe that nobody reads.
	fmt.Fprintf(logqueue.New(os.Stdout, nil), "idgen is listening on %s. To get an ID:\n%s  %s next\n  curl -X POST --unix-socket %s http://idgen/v1/ids\n", path, export, command, quoted)
}
