package harness

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
)

func put(ctx context.Context, t *testing.T, fleet Fleet, value string) error {
	client, err := api.NewClient(&api.Config{Address: fleet.Addr})
	must(t, err)
	set := api.TxnOps{{KV: &api.KVTxnOp{Verb: api.KVSet, Key: fleet.Prefix + "/key", Value: []byte(value)}}}
	_, _, _, err = client.Txn().Txn(set, (&api.QueryOptions{}).WithContext(ctx))
	return err
}

func wantStored(t *testing.T, fleet Fleet, want string) {
	t.Helper()
	got := ""
	if pair := fleet.Record("key"); pair != nil {
		got = string(pair.Value)
	}
	if got != want {
		t.Fatalf("Consul holds %q, want %q", got, want)
	}
}

func TestProxyFaults(t *testing.T) {
	t.Parallel()
	consul := SharedConsul(t)
	proxy := StartProxy(t, FreeAddr(t), consul.Addr)
	fleet := consul.NewFleet().Via(proxy.Addr)
	must(t, put(t.Context(), t, fleet, "passed"))

	proxy.Refuse()
	if err := put(t.Context(), t, fleet, "refused"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("refused: %v", err)
	}
	proxy.Heal()
	proxy.Drop()
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := put(brief, t, fleet, "dropped"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("dropped: %v", err)
	}
	wantStored(t, fleet, "passed")

	proxy = StartProxy(t, consul.Addr)
	fleet = fleet.Via(proxy.Addr)
	proxy.LoseReplies(1)
	if err := put(t.Context(), t, fleet, "lost"); err == nil || proxy.Lost() != 1 {
		t.Errorf("%d replies lost: %v", proxy.Lost(), err)
	}
	wantStored(t, fleet, "lost")
	read := `[{"KV":{"Verb":"get","Key":"` + fleet.Prefix + `/key"}}]`
	NewHTTP(t, "tcp", proxy.Addr).JSON("PUT", "/v1/txn", read, nil)

	proxy.Heal()
	proxy.Delay(200 * time.Millisecond)
	began := time.Now()
	must(t, put(t.Context(), t, fleet, "delayed"))
	if took := time.Since(began); took < 200*time.Millisecond {
		t.Errorf("delayed by only %v", took)
	}
}

func TestConsulGoesBackInTime(t *testing.T) {
	t.Parallel()
	consul := StartConsul(t, ConsulOptions{Durable: true})
	fleet := consul.NewFleet()
	must(t, put(t.Context(), t, fleet, "old"))
	snapshot := consul.Snapshot()
	must(t, put(t.Context(), t, fleet, "new"))
	consul.Restart()
	wantStored(t, fleet, "new")
	consul.Restore(snapshot)
	wantStored(t, fleet, "old")
	consul.Wipe()
	wantStored(t, fleet, "")
}

func TestConsulWithACLsAndTLS(t *testing.T) {
	t.Parallel()
	consul := StartConsul(t, ConsulOptions{ACL: true, TLS: true})
	options := &api.WriteOptions{Token: consul.NewToken(`key_prefix "mine" { policy = "write" }`).SecretID}
	for key, allowed := range map[string]bool{"mine": true, "theirs": false} {
		if _, err := consul.API.KV().Put(&api.KVPair{Key: key}, options); (err == nil) != allowed {
			t.Errorf("writing %s: %v", key, err)
		}
	}
}

func TestClusterOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	cluster := StartCluster(t, FastTuning)
	fleet := cluster.StartAgent().NewFleet()
	must(t, put(t.Context(), t, fleet, "kept"))
	leader := cluster.Leader()
	leader.Kill()
	if cluster.Leader() == leader {
		t.Fatal("a killed server leads")
	}
	leader.Start()
	cluster.WaitHealthy()
	fleet.server.(consulServer).WaitReady()
	wantStored(t, fleet, "kept")
}
