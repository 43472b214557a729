package cli_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestCheckValidatesAndTouchesNothing(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	sample := codeBlocks(t, "configuration.md", "toml")[0]
	state := d.Dir + "/untouched"
	wantText(t, d.Run("serve", "--check", "--state-dir", state, "--config", writeFile(t, d, "sample.toml", sample)), "valid")
	for _, path := range []string{d.Socket, state} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("--check created %s", path)
		}
	}
}

func TestAValueThatTheDaemonRefusesIsReportedWithItsPlace(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	file := writeFile(t, d, "idgen.toml", "\r\nmachines = 5000\r\n")
	wantFailure(t, d.Try("serve", "--check", "--config", file), 2, file+":2: machines:", "5000", "1023")
	wantFailure(t, d.Try("serve", "--check", "--store", "consol"), 2, "--store:", "consol", "consul")
	wantFailure(t, d.Exec(harness.Command{Args: []string{"serve", "--state-dir", d.StateDir}, Env: []string{"IDGEN_WORKERS=9"}}), 2, "IDGEN_WORKERS:", "9")
}

func TestServeTakesItsSettingsFromAllThreePlaces(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t, "--workers", "2")
	file := writeFile(t, d, "idgen.toml", "\uFEFFmachines = 37\r\n  epoch=2025-01-01\r\nsocket_mode = 0o660\r\nworkers = 1\r\nmax-age = '5ms'\r\n")
	d.Env = []string{"IDGEN_CONFIG=" + file, "IDGEN_MAX_AGE=20ms", "IDGEN_PORT=tcp://192.0.2.1:80", "IDGEN_HTTP_SERVICE_HOST=192.0.2.1"}
	status := d.Start().WaitReady().Status()
	if *status.Machine != 37 || status.EpochMS != 1735689600000 || status.MaxAgeMS != 20 || status.Workers != 2 {
		t.Errorf("got %+v", status)
	}
	if info, err := os.Stat(d.Socket); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	d.Signal(syscall.SIGINT)
	if code := d.Wait(); code != 0 {
		t.Errorf("SIGINT gave the exit code %d", code)
	}
}

func TestReloadReadsTheFileAgainAndSurvivesABadOne(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t, "--layout", "instagram")
	d.Env = []string{"IDGEN_CONFIG=" + writeFile(t, d, "idgen.toml", "shards = [1, 2]")}
	d.Start().WaitReady()

	writeFile(t, d, "idgen.toml", "shard = 3")
	d.Signal(syscall.SIGHUP)
	d.WaitLogged("idgen.toml:1")
	wantText(t, d.Run("decode", d.Run("next", "--shard", "2")), "shard=2")

	writeFile(t, d, "idgen.toml", "shards = 3")
	d.Signal(syscall.SIGHUP)
	d.WaitHolding("3")
	wantText(t, d.Run("status"), "Shards 3")
	wantText(t, d.Run("decode", d.Run("next", "--shard", "3")), "shard=3")
	wantFailure(t, d.Try("next", "--shard", "2"), 1, "NOT_FOUND")
}

func TestStatusAndMachinesInAFleet(t *testing.T) {
	t.Parallel()
	flags := harness.SharedConsul(t).NewFleet().Flags("--machines", "5")
	first := harness.StartDaemon(t, flags...)
	wantText(t, first.Run("status"), "Status ready", "Machine 5", "without the store")
	host, _ := os.Hostname()
	wantText(t, first.Run("machines"), "MACHINE HOST STATE CEILING", "5 "+host+" held", "this daemon")
	if fleet := parseJSON[protocol.Machines](t, first.Run("machines", "--json")); len(fleet.Machines) != 1 || !fleet.Machines[0].Self {
		t.Errorf("got %+v", fleet)
	}

	second := harness.NewDaemon(t, flags...).Start().WaitListening()
	harness.Eventually(t, "status names the holder", func() error {
		if result := second.Try("status"); result.Code != 1 || !strings.Contains(result.Stdout, host) {
			return fmt.Errorf("got %+v", result)
		}
		return nil
	})
	wantText(t, second.Try("status").Stdout, "NOT READY (NO_LEASE) Why ")
	result := second.Try("status", "--json")
	if status := parseJSON[protocol.DaemonStatus](t, result.Stdout); result.Code != 1 || status.Ready || status.Reason == "" {
		t.Errorf("got %+v", result)
	}
}

func TestWarningsAndTheLastErrorAreInTheFormatOfTheLog(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	d.Stop()
	serve := func(flags ...string) harness.Result {
		args := append([]string{"serve", "--state-dir", d.StateDir, "--layout", "js53"}, flags...)
		return d.Exec(harness.Command{Args: args, Env: []string{"IDGEN_IMAGE=1"}})
	}
	result := serve()
	var entries []string
	for line := range strings.Lines(d.Log() + result.Stderr) {
		entry := parseJSON[struct{ Level, TS, Msg string }](t, line)
		if entry.TS == "" {
			t.Errorf("%s has no time", line)
		}
		entries = append(entries, entry.Level+" "+entry.Msg)
	}
	wantText(t, strings.Join(entries, "\n"), "warn IDGEN_IMAGE is not a setting", "info starting", "error --layout: ")
	if result.Code != 2 {
		t.Errorf("got %+v", result)
	}
	wantText(t, serve("--log-format", "text").Stderr, "idgen: warning: IDGEN_IMAGE", "idgen: --layout: ")
	wantText(t, serve("--check").Stderr, "idgen: warning: IDGEN_IMAGE")
}

func TestAnEmptyValueNeverChoosesTheStoreOrTheMachines(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	for _, flag := range []string{"--consul", "--store", "--machines"} {
		wantFailure(t, d.Try("serve", "--check", flag, ""), 2, flag+": this is empty")
	}
	file := writeFile(t, d, "idgen.toml", "consul = '127.0.0.1:8500'\nmachines = []")
	wantFailure(t, d.Try("serve", "--check", "--config", file), 2, file+":2: machines: this is empty")
	wantText(t, d.Run("serve", "--check", "--config", file, "--machines", "all", "--store", "local", "--consul", ""), "valid")
}
