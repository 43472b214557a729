package library

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/daemon"
	"example.com/idgen/daemon/test/internal/harness"
)

func TestRunServesInsideAnotherProgramAndLeavesNothingBehind(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	config := daemon.DefaultConfig()
	config.Store = "local" // In a pod, that is not the default.
	config.Socket, config.StateDir, config.LogLevel = filepath.Join(harness.Dir(t), "idgen.sock"), t.TempDir(), "error"
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- daemon.Run(ctx, config) }()

	client := idgen.Client{Socket: config.Socket, Timeout: time.Minute}
	defer client.Close()
	if id, err := client.Next(ctx); err != nil || id <= 0 {
		t.Errorf("got %d, %v", id, err)
	}
	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(filepath.Dir(config.Socket)); len(left) > 0 {
		t.Errorf("the socket's folder still holds %v", left)
	}
}

func TestCheckNamesTheSettingAndBothValues(t *testing.T) {
	for want, change := range map[string]func(*daemon.Config){
		"machines: 1024 does not fit the layout, which has the numbers 0 to 1023": func(c *daemon.Config) { c.Machines = "1024" },
		"workers: 9 workers do not fit the layout":                                func(c *daemon.Config) { c.Workers = 9 },
		"machines: the layout time:41,shard:13,counter:10 has no machine field":   func(c *daemon.Config) { c.Layout, c.Machines = "instagram", "1" },
		"shards: the layout time:41,machine:10,counter:12 has no shard field":     func(c *daemon.Config) { c.Layout, c.Shards = "snowflake", "1" },
		"layout: twitter is only for decoding":                                    func(c *daemon.Config) { c.Layout = "twitter" },
		"epoch: the clock says":                                                   func(c *daemon.Config) { c.Epoch = "2199-01-01" },
		"tick: the tick is 2s":                                                    func(c *daemon.Config) { c.Tick = 2 * time.Second },
		"store: the store is local, but a Consul address is set":                  func(c *daemon.Config) { c.Store, c.Consul = "local", "127.0.0.1:1" },
		`consul-prefix: "a//b" is not a valid prefix`:                             func(c *daemon.Config) { c.Store, c.ConsulPrefix = "consul", "a//b" },
		`http: "8080" is not an address`:                                          func(c *daemon.Config) { c.HTTP = "8080" },
		"max-wait: -1s is out of range":                                           func(c *daemon.Config) { c.MaxWait = -time.Second },
	} {
		config := daemon.DefaultConfig()
		change(&config)
		err := config.Check()
		if _, ok := errors.AsType[*daemon.ConfigError](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
