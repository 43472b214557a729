package compat

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/test/internal/harness"
)

// firstRelease writes the records of a fleet in format 1 as a daemon of the first release did.
type firstRelease struct {
	t      *testing.T
	consul *harness.Consul
	fleet  harness.Fleet
}

func foundInFormat1(t *testing.T) firstRelease {
	consul := harness.SharedConsul(t)
	r := firstRelease{t, consul, consul.NewFleet()}
	for key, value := range map[string]string{
		"fleet": `{"format":1,"identity":"EWBBJSLO2FAXR27SRLLRGMNYA6","layout":"time:41,machine:10,thread:3,counter:10",` +
			`"tick_ms":1,"epoch_ms":1767225600000,"longest_ttl_ms":60000,"fence":0,"blocked":false,"writes":1}`,
		"sequences/legacy": `{"format":1,"next":"5000","start":"1","stride":"1","block":"0","max":"9223372036854775807"}`,
	} {
		_, err := consul.API.KV().Put(&api.KVPair{Key: r.fleet.Prefix + "/" + key, Value: []byte(value)}, nil)
		check(t, err)
	}
	return r
}

// hold claims a number for a host. Calling stop renews the claim one last time, and ends its session.
func (r firstRelease) hold(number int, host string) (stop func()) {
	r.t.Helper()
	session, _, err := r.consul.API.Session().CreateNoChecks(&api.SessionEntry{LockDelay: time.Millisecond}, nil)
	check(r.t, err)
	write := func(writes int) {
		now := time.Now().UnixMilli()
		value := fmt.Appendf(nil, `{"format":1,"ceiling":%d,"nonce":"%032x","writes":%d,"host":%q,"time_ms":%d}`, now-1767225600000+60_000, number, writes, host, now)
		locked, _, err := r.consul.API.KV().Acquire(&api.KVPair{Key: fmt.Sprint(r.fleet.Prefix, "/machines/", number), Value: value, Session: session}, nil)
		if !locked {
			r.t.Fatalf("cannot hold the number %d: %v", number, err)
		}
	}
	write(1)
	return func() {
		write(2)
		_, err := r.consul.API.Session().Destroy(session, nil)
		check(r.t, err)
	}
}

// wantWaitingFor waits until a daemon names just these hosts as what it waits for, and checks that it has changed nothing.
func (r firstRelease) wantWaitingFor(d *harness.Daemon, hosts string) {
	r.t.Helper()
	reason := `format 1.* on ` + hosts + ` \(.*upgrade or stop`
	harness.Eventually(r.t, "the status to name the obstacle", func() error { return matches(d.Try("status").Stdout, reason) })
	_, err := d.Dial().IDs(1)
	check(r.t, matches(fmt.Sprint(err), reason))
	conn := d.Dial()
	harness.Eventually(r.t, "the counter's next try to name it too", func() error {
		_, err := conn.Sequence("legacy", 1)
		return matches(fmt.Sprint(err), reason)
	})
	for _, record := range r.fleet.Records("") {
		if strings.HasSuffix(record.Key, "/changes") {
			continue // The first release does not read it.
		}
		check(r.t, matches(string(record.Value), `^\{"format":1,`))
	}
}

func TestFormat1IsMigratedOnceTheFirstReleaseHasGone(t *testing.T) {
	t.Parallel()
	r := foundInFormat1(t)
	stopAlpha, stopBeta := r.hold(3, "alpha"), r.hold(4, "beta")
	d := today.newDaemon(t, r.fleet.Flags("--machines", "3-5")...)
	d.Unattended = true
	r.wantWaitingFor(d.Start().WaitListening(), `"alpha", "beta"`)
	stopAlpha()
	r.wantWaitingFor(d, `"beta"`)
	stopBeta()

	// The other two numbers are reserved for another minute.
	if got := d.WaitReady().Status(); got.FleetFormat != 2 || got.Fleet != "EWBBJSLO2FAXR27SRLLRGMNYA6" || *got.Machine != 5 || got.Blocked {
		t.Errorf("the status is %+v", got)
	}
	check(t, matches(d.Run("sequence", "next", "legacy"), `^5001\n$`), matches(string(r.fleet.Record("fleet").Value), `^\{"format":2,`))
	d.WaitReserved(90 * time.Second) // which format 1 did not allow
}

func TestFormat1IsMigratedBesideRunningDaemonsOfTheRelease(t *testing.T) {
	t.Parallel()
	r := foundInFormat1(t)
	f := newMixedFleet(t, r.fleet)
	first, second := f.add(released, f.Flags()), f.add(released, f.Flags())
	f.createCounters(first)
	f.startLoad()
	if format := first.Status().FleetFormat; format != 1 {
		t.Fatalf("under the release alone, the fleet is in format %d", format)
	}

	f.replace(first, first.Stop, today)
	if format := first.Status().FleetFormat; format != 2 {
		t.Errorf("the fleet is in format %d", format)
	}
	f.waitRenewed(second)
	f.replace(second, second.Stop, today)
}
