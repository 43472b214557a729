package e2e

import (
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// listenAsSystemd gives a daemon a socket for notices, and returns a function that reports whether it has said READY=1.
func listenAsSystemd(t *testing.T, d *harness.Daemon) (saidReady func() bool) {
	path := filepath.Join(harness.Dir(t), "notify")
	conn, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	d.Env = []string{"NOTIFY_SOCKET=" + path}
	return func() bool {
		for notice := make([]byte, 4096); ; {
			_ = conn.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
			n, _, err := conn.ReadFrom(notice)
			if err != nil || string(notice[:n]) == "READY=1" {
				return err == nil
			}
		}
	}
}

func TestALayoutOtherThanTheFleetsFailsTheStart(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	proxy, viaProxy := fleet.Proxied(t)
	member := harness.StartDaemon(t, viaProxy.Flags()...)
	member.Stop()
	proxy.Refuse()
	member.Flags = append(member.Flags, "--layout", "snowflake")

	for name, d := range map[string]*harness.Daemon{
		"a newcomer": harness.NewDaemon(t, fleet.Flags("--layout", "snowflake")...), "a member, with the store away": member,
	} {
		saidReady := listenAsSystemd(t, d)
		result := d.StartAndWait()
		if result.Code != 2 || !strings.Contains(result.Stderr, "layout time:41,machine:10,counter:12, but its fleet has time:41,machine:10,thread:3,counter:10") {
			t.Errorf("%s: want exit 2 with both layouts, got %+v", name, result)
		}
		if saidReady() {
			t.Errorf("%s told systemd that its start had succeeded", name)
		}
	}
}

func TestAStoreThatIsAwayDoesNotFailTheStart(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*harness.Proxy){
		"healthy": (*harness.Proxy).Heal, "refusing": (*harness.Proxy).Refuse, "silent": (*harness.Proxy).Drop,
	} {
		proxy, fleet := newFleet(t).Proxied(t)
		fault(proxy)
		d := harness.NewDaemon(t, fleet.Flags()...)
		saidReady := listenAsSystemd(t, d)
		d.Start()
		harness.Eventually(t, "READY=1 with a "+name+" store", func() error {
			if !saidReady() {
				return errors.New("not yet")
			}
			return nil
		})
	}
}
