package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestValuesInHandOutlastTheStoreAndACleanRestartButNoCrash(t *testing.T) {
	t.Parallel()
	link, member := newFleet(t).Proxied(t)
	d := harness.StartDaemon(t, member.Flags()...)
	d.Run("sequence", "create", "orders")
	d.Run("sequence", "create", "strict", "--block", "1")
	d.Run("keys", "create", "links")
	var last uint64
	var keys harness.Ledger
	draw := func(rounds int) {
		conn := d.Dial()
		for range rounds {
			runs, err := conn.Sequence("orders", 100)
			must(t, err)
			if runs[0].First != last+1 {
				t.Fatalf("got %d after %d", runs[0].First, last)
			}
			last += uint64(runs[0].Length)
			drawn, _, err := conn.Keys("links", 100)
			must(t, err)
			keys.AddKeys("daemon", drawn...)
		}
	}
	draw(200)
	d.Run("sequence", "next", "strict")
	harness.Eventually(t, "most of what was served to be in hand", func() error {
		var orders protocol.Sequence
		var links protocol.Pool
		d.HTTP().JSON("GET", "/v1/sequences/orders", "", &orders)
		d.HTTP().JSON("GET", "/v1/keys/links", "", &links)
		if min(orders.Used, links.Used) < last*7/4 {
			return fmt.Errorf("%d and %d are taken after %d", orders.Used, links.Used, last)
		}
		return nil
	})

	link.Refuse()
	draw(50)
	d.Stop()
	d.Start().WaitListening()
	draw(50)
	must(t, keys.Check())
	if result := d.Try("sequence", "next", "strict", "--timeout", "2s"); result.Err() == nil {
		t.Errorf("without the store, the strict sequence gave %s", result.Stdout)
	}

	d.Kill()
	link.Heal()
	d.Start().WaitReady()
	if value := numbers(t, strings.Fields(d.Run("sequence", "next", "orders")))[0]; value <= last+1 {
		t.Errorf("after a crash, got %d after %d", value, last)
	}
}

func TestChangesWaitForTheOtherDaemonsAndNameTheUnreached(t *testing.T) {
	t.Parallel()
	daemons, links := startThree(t)
	operator, holder := daemons[0], daemons[1]
	links[1].Delay(20 * time.Millisecond)
	operator.Run("sequence", "create", "orders")
	operator.Run("sequence", "create", "chats", "--scoped")
	operator.Run("keys", "create", "links")
	conn := holder.Dial()
	next := func(name string) uint64 {
		runs, err := conn.Sequence(name, 1)
		must(t, err)
		return runs[0].First
	}
	change := func(args ...string) {
		t.Helper()
		if result := operator.Try(args...); result.Err() != nil || result.Stderr != "" {
			t.Fatalf("%q gave %+v", args, result)
		}
	}
	next("orders")
	next("chats/a")
	holder.Run("keys", "next", "links")

	change("sequence", "advance", "orders", "5000", "--yes")
	afterAdvance := next("orders")
	change("sequence", "advance", "chats", "70", "--scope", "a", "--yes")
	inScope := next("chats/a")
	change("sequence", "set", "orders", "--block", "1")
	if afterSet := next("orders"); afterAdvance != 5001 || inScope != 71 || afterSet != 6001 {
		t.Errorf("the holder served %d, %d and %d", afterAdvance, inScope, afterSet)
	}
	change("keys", "delete", "links", "--yes")
	if drawn, _, err := conn.Keys("links", 1); err == nil {
		t.Errorf("the holder served %q of a deleted pool", drawn)
	}

	named := fmt.Sprintf("(number %s)", infoOf(t, daemons[2])["machine"])
	links[2].Refuse()
	var commands sync.WaitGroup
	for _, args := range [][]string{{"advance", "orders", "9000", "--yes"}, {"set", "orders", "--max", "1000000"}, {"delete", "chats", "--yes"}} {
		commands.Go(func() {
			result := operator.Try(append(append([]string{"sequence"}, args...), "--json", "--timeout", "30s")...)
			var reply struct{ Warnings []string }
			if result.Err() != nil || json.Unmarshal([]byte(result.Stdout), &reply) != nil || len(reply.Warnings) != 1 ||
				!strings.Contains(result.Stderr, named) || strings.Count(result.Stderr, "(number ") != 1 {
				t.Errorf("%q gave %+v", args, result)
			}
		})
	}
	commands.Wait()
}

func infoOf(t *testing.T, d *harness.Daemon) map[string]string {
	info, err := d.Dial().Info()
	must(t, err)
	return info
}
