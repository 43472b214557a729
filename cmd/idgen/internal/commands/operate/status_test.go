package operate

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

func TestStatusAtAGlance(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	const footer = `Layout   time:41,machine:10,counter:12; ticks of 1ms from 2026-01-01 until 2095-01-01
Daemon   1.2.3; up 1d2h; connections: 4
`
	for want, change := range map[string]func(*protocol.DaemonStatus){
		`Status   ready: serving IDs
Store    consul, fleet f1
Lease    could serve for 52s without the store
In hand  sequence orders: 36000 values, for 15m without the store
Machine  37
`: func(s *protocol.DaemonStatus) {
			s.InHand = []protocol.ValuesInHand{{Kind: "sequence", Name: "orders", Values: 36_000, LastsMS: 900_000}}
		},

		`Status   serving IDs, but sequences and pools are BLOCKED
Blocked  sequences and pools await ` + "`idgen recover`" + `
Store    consul, FAILING: connection refused
Lease    ends in 52s unless the store is back; it outlasts a restart of idgen, but not a reboot
Machine  37
`: func(s *protocol.DaemonStatus) { s.StoreError, s.Blocked = "connection\nrefused", true },

		`Status   NOT READY (CLOCK)
Why      the clock is behind; mend it
Until    2026-03-01T12:01:20Z, in 1m20s
Warning  the layout ends soon
Clock    1m30s behind the daemon's time
Store    local, fleet f1
Machine  37
`: func(s *protocol.DaemonStatus) {
			s.Ready, s.Code, s.Reason, s.Until = false, "CLOCK", "the clock is behind; mend it", now.Add(80*time.Second)
			s.Store, s.ClockBehindMS, s.Warnings = "local", 90_000, []string{"the layout ends soon"}
		},
	} {
		status := protocol.DaemonStatus{
			Version: "1.2.3", Ready: true, Machine: new(uint64(37)), Store: "consul", Fleet: "f1", LeaseLeftMS: 52_100,
			Layout: "time:41,machine:10,counter:12", EpochMS: 1767225600000, TickMS: 1, ExhaustedAt: now.AddDate(69, -2, 0),
			StartedAt: now.Add(-26 * time.Hour), Connections: 4,
		}
		change(&status)
		var got strings.Builder
		command := &cobra.Command{}
		command.SetOut(&got)
		if err := cli.Report(command, false, status, func(out io.Writer) { describeStatus(out, status, now) }); err != nil {
			t.Fatal(err)
		}
		if got.String() != want+footer {
			t.Errorf("got\n%swant\n%s", &got, want+footer)
		}
	}
}
