package faults

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// spoilers each create, at a path, something that gives no token.
var spoilers = map[string]func(path string) error{
	"missing": func(path string) error { return os.Symlink("nowhere", path) },
	"empty":   func(path string) error { return os.WriteFile(path, nil, 0o600) },
	"hanging": func(path string) error { return syscall.Mkfifo(path, 0o600) },
}

func writeToken(t *testing.T, path, token string) {
	t.Helper()
	check(t, os.WriteFile(path+".new", []byte(token+"\n"), 0o600), os.Rename(path+".new", path))
}

// waitTokenFile waits until the daemon's one token file is as wanted, and returns it.
func waitTokenFile(t *testing.T, d *harness.Daemon, what string, wanted func(protocol.TokenFile) bool) (file protocol.TokenFile) {
	t.Helper()
	harness.Eventually(t, "the token file to be "+what, func() error {
		files := d.Status().TokenFiles
		if len(files) != 1 || !wanted(files[0]) {
			return fmt.Errorf("the status has %+v", files)
		}
		file = files[0]
		return nil
	})
	return file
}

// loseTokenFile changes the token in a file, and spoils the file. It calls meanwhile, and then mends the file.
func loseTokenFile(t *testing.T, d *harness.Daemon, path, token string, spoil func(string) error, meanwhile func()) {
	t.Helper()
	writeToken(t, path, token)
	// A read that ends after this may have begun before it, so the test waits for two.
	for range 2 {
		since := time.Now()
		waitTokenFile(t, d, "read again", func(file protocol.TokenFile) bool { return file.ReadAt.After(since) })
	}

	spoiled := path + ".spoiled"
	check(t, spoil(spoiled))
	check(t, os.Link(spoiled, path+".new"), os.Rename(path+".new", path))
	lost := waitTokenFile(t, d, "unreadable", func(file protocol.TokenFile) bool { return file.Error != "" })
	d.WaitLogged("cannot read the " + lost.Use + " token file")
	meanwhile()
	status := d.Status()
	if file := status.TokenFiles[0]; file.Path != path || !file.ReadAt.Equal(lost.ReadAt) || file.ReadAt.IsZero() {
		t.Errorf("the token file went from %+v to %+v", lost, file)
	}
	shown := d.Run("status")
	check(t, lacks(fmt.Sprint(status.Warnings), path), lacks(d.Log(), path), lacks(shown, path, "last read "+lost.ReadAt.Format(time.DateOnly)))
	if lacks(shown+d.Log()+d.Run("status", "--json"), token) == nil {
		t.Error("the status or the log shows the token")
	}

	writeToken(t, path, token)
	if fifo, err := os.OpenFile(spoiled, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		check(t, fifo.Close()) // which ends a read that hangs
	}
	waitTokenFile(t, d, "readable", func(file protocol.TokenFile) bool { return file.Error == "" && file.ReadAt.After(lost.ReadAt) })
	if warnings := d.Status().Warnings; len(warnings) > 0 {
		t.Errorf("the warnings are still %q", warnings)
	}
}

func TestUnreadableConsulTokenFile(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{ACL: true})
	const rules = `key_prefix "" { policy = "write" } session_prefix "" { policy = "write" }`
	for name, spoil := range spoilers {
		first, second, fleet := consul.NewToken(rules), consul.NewToken(rules), consul.NewFleet()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := harness.NewDaemon(t, fleet.Flags("--lease-ttl", "3s")...)
			path := filepath.Join(d.Dir, "token")
			writeToken(t, path, first.SecretID)
			d.Env = []string{"CONSUL_HTTP_TOKEN_FILE=" + path}
			key := numberKey(t, d.Start())
			loseTokenFile(t, d, path, second.SecretID, spoil, func() {
				// The daemon must go on with the token that it read last, and not with the one from its start.
				_, err := consul.API.ACL().TokenDelete(first.AccessorID, nil)
				check(t, err)
				waitRenewed(t, fleet, key)
			})
		})
	}
}

func TestUnreadableHTTPTokenFile(t *testing.T) {
	t.Parallel()
	each(t, spoilers, func(t *testing.T, spoil func(string) error) {
		addr, path := harness.FreeAddr(t), filepath.Join(harness.Dir(t), "token")
		writeToken(t, path, "first-secret")
		d := harness.StartDaemon(t, "--http", addr, "--http-ids", "--http-token-file", path)
		loseTokenFile(t, d, path, "second-secret", spoil, func() {
			tcp := harness.NewHTTP(t, "tcp", addr)
			for token, want := range map[string]int{"": http.StatusUnauthorized, "first-secret": http.StatusUnauthorized, "second-secret": http.StatusOK} {
				tcp.Header.Set("Authorization", "Bearer "+token)
				if reply := tcp.Get("/v1/uuids"); reply.Status != want {
					t.Errorf("the token %q got %d, want %d", token, reply.Status, want)
				}
			}
		})
	})
}
