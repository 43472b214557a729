package compat

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// trial is a daemon that is about to start with the setting under test.
type trial struct {
	*harness.Daemon
	t *testing.T
	// start gives the setting a value, adds other flags, and waits until the daemon is ready.
	start func(value string, flags ...string)
}

// trials shows for each setting that a value other than the default takes effect.
var trials = map[string]func(trial) error{
	"layout":   inStatus("snowflake", `"layout":"time:41,machine:10,counter:12"`),
	"epoch":    inStatus("2020-01-01", `"epoch_ms":1577836800000\b`),
	"tick":     inStatus("10ms", `"tick_ms":10\b`),
	"unsigned": inStatus("true", `"unsigned":true`),
	"machines": inStatus("37", `"machine":37\b`),
	"shards":   inStatus("3-5", `"shards":"3-5"`, "--layout", "instagram"),
	"workers":  inStatus("2", `"workers":2\b`),
	"max-age":  inStatus("25ms", `"max_age_ms":25\b`),

	"socket": func(r trial) error {
		r.Wrapper = []string{"sh", "-c", `idgen=$0; shift 3; exec "$idgen" serve "$@"`} // drops the harness's --socket
		r.start(r.Socket)
		return matches(r.Run("next"), `^\d+\n$`)
	},
	"state-dir": func(r trial) error {
		r.Wrapper = []string{"sh", "-c", `idgen=$0 socket=$3; shift 5; exec "$idgen" serve --socket "$socket" "$@"`}
		r.Env = []string{"STATE_DIRECTORY=" + filepath.Join(r.Dir, "fallback")}
		r.start(r.StateDir)
		_, err := os.Stat(filepath.Join(r.StateDir, "state.json"))
		return err
	},
	"socket-mode": func(r trial) error {
		r.start("0640")
		info, err := os.Stat(r.Socket)
		check(r.t, err)
		return matches(info.Mode().Perm().String(), `^-rw-r-----$`)
	},
	"socket-group": func(r trial) error {
		harness.NeedRoot(r.t)
		r.start(strconv.Itoa(harness.Nobody), "--socket-mode", "0660")
		return r.Exec(harness.Command{Args: []string{"next"}, User: harness.Nobody}).Err()
	},
	"max-connections": func(r trial) error {
		r.start("20")
		for range 21 {
			if _, err := r.Dial().Info(); err != nil {
				return matches(err.Error(), `limit of 20\b`)
			}
		}
		return errors.New("21 connections were served")
	},

	"store": func(r trial) error {
		fleet := harness.SharedConsul(r.t).NewFleet()
		r.Env = []string{"CONSUL_HTTP_ADDR=" + fleet.Addr}
		r.start("consul", "--consul-prefix", fleet.Prefix)
		return holdsANumber(fleet)
	},
	"consul": func(r trial) error {
		fleet := harness.SharedConsul(r.t).NewFleet()
		r.start(fleet.Addr, "--consul-prefix", fleet.Prefix)
		return holdsANumber(fleet)
	},
	"consul-prefix": func(r trial) error {
		fleet := harness.SharedConsul(r.t).NewFleet()
		r.start(fleet.Prefix, "--consul", fleet.Addr)
		return holdsANumber(fleet)
	},
	"lease-ttl": func(r trial) error {
		consul := harness.SharedConsul(r.t)
		fleet := consul.NewFleet()
		r.start("47s", fleet.Flags("--machines", "1")...)
		session, _, err := consul.API.Session().Info(fleet.Record("machines/1").Session, nil)
		check(r.t, err)
		return matches(session.TTL, `^47s$`)
	},

	"reservation": func(r trial) error {
		r.start("90s", harness.SharedConsul(r.t).NewFleet().Flags()...)
		r.WaitReserved(80 * time.Second)
		harness.Eventually(r.t, "the whole reservation", func() error {
			return matches(r.HTTP().Get("/v1/status").Body, `"reservation_ms":90000\b`)
		})
		return nil
	},
	"run-dir": func(r trial) error {
		folder := filepath.Join(harness.MemoryDir(r.t), "elsewhere")
		r.start(folder)
		if records, err := os.ReadDir(folder); len(records) == 0 {
			return fmt.Errorf("no resume record is in %s: %w", folder, err)
		}
		return nil
	},

	"spread": func(r trial) error {
		r.start("false")
		return matches(r.Run("decode", strings.TrimSpace(r.Run("next"))), `counter=0\b`)
	},
	"max-wait": func(r trial) error {
		r.start("1m")
		conn := r.Dial()
		runs, err := conn.IDs(1)
		check(r.t, err)
		const timeShift = 23                                  // of the default layout
		_, err = conn.After(runs[0].First+1500<<timeShift, 1) // 1.5 s ahead, which the default of 1 s refuses
		return err
	},
	"clock-tolerance": func(r trial) error {
		r.Clock = harness.NewClock(r.t, 0)
		r.start("2h")
		r.Clock.Set(-time.Hour)
		_, err := r.Dial().IDs(1)
		return errors.Join(err, matches(r.HTTP().Get("/v1/status").Body, `"clock_behind_ms":3\d{6}\b`))
	},

	"http": func(r trial) error {
		addr := harness.FreeAddr(r.t)
		r.start(addr)
		return answersWith(harness.NewHTTP(r.t, "tcp", addr).Get("/readyz"), http.StatusOK)
	},
	"http-ids": func(r trial) error {
		addr := harness.FreeAddr(r.t)
		r.start("true", "--http", addr)
		return answersWith(harness.NewHTTP(r.t, "tcp", addr).Get("/v1/ids"), http.StatusOK)
	},
	"http-token-file": func(r trial) error {
		addr, path := harness.FreeAddr(r.t), filepath.Join(r.Dir, "token")
		check(r.t, os.WriteFile(path, []byte("sesame\n"), 0o600))
		r.start(path, "--http", addr)
		client := harness.NewHTTP(r.t, "tcp", addr)
		without := client.Get("/v1/status")
		client.Header.Set("Authorization", "Bearer sesame")
		return errors.Join(answersWith(without, http.StatusUnauthorized), answersWith(client.Get("/v1/status"), http.StatusOK))
	},
	"pprof": func(r trial) error {
		r.start("true")
		return answersWith(r.HTTP().Get("/debug/pprof/goroutine"), http.StatusOK)
	},
	"log-level": func(r trial) error {
		r.start("warn")
		r.Stop()
		return matches(r.Log(), `^(\{"level":"(warn|error)".*\n)+$`)
	},
	"log-format": func(r trial) error {
		r.start("text")
		r.Stop()
		return matches(r.Log(), `\tINFO\tstarting\t`)
	},
}

// inStatus is the trial of a setting whose effect /v1/status shows.
func inStatus(value, pattern string, flags ...string) func(trial) error {
	return func(r trial) error {
		r.start(value, flags...)
		return matches(r.HTTP().Get("/v1/status").Body, pattern)
	}
}

func holdsANumber(fleet harness.Fleet) error {
	if len(fleet.Records("machines/")) != 1 {
		return fmt.Errorf("Consul has no machine record under %s", fleet.Prefix)
	}
	return nil
}

func answersWith(reply harness.Reply, status int) error {
	if reply.Status != status {
		return fmt.Errorf("want status %d, got %d: %.500s", status, reply.Status, reply.Body)
	}
	return nil
}

// places are the ways to give a daemon a setting.
var places = map[string]func(r trial, name, value string){
	"flag": func(r trial, name, value string) { r.Flags = append(r.Flags, "--"+name+"="+value) },
	"variable": func(r trial, name, value string) {
		r.Env = append(r.Env, "IDGEN_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	},
	"file": func(r trial, name, value string) {
		path := filepath.Join(r.Dir, "idgen.toml")
		check(r.t, os.WriteFile(path, fmt.Appendf(nil, "%s = %q\n", name, value), 0o600))
		r.Flags = append(r.Flags, "--config", path)
	},
}

func TestSettingsStillWork(t *testing.T) {
	t.Parallel()
	harness.SharedConsul(t) // so that the subtests share one server
	for name := range readHelp(t, released, "serve").flags {
		if name == "help" || name == "config" || name == "check" {
			continue // they are not settings; the file and TestCheckStillValidates use them
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if trials[name] == nil {
				t.Fatal("the release has this setting, but trials does not")
			}
			// The release shows that the trial expects nothing new.
			t.Run("released", func(t *testing.T) { try(t, released, name, "flag") })
			for place := range places {
				t.Run(place, func(t *testing.T) { try(t, today, name, place) })
			}
		})
	}
}

func try(t *testing.T, v version, name, place string) {
	r := trial{Daemon: v.newDaemon(t), t: t}
	r.start = func(value string, flags ...string) {
		r.Flags = flags
		places[place](r, name, value)
		r.Start().WaitReady()
	}
	check(t, trials[name](r))
}

func TestCheckStillValidates(t *testing.T) {
	t.Parallel()
	d := today.newDaemon(t)
	// The file that the release's package installs stays in /etc through an upgrade.
	installed := filepath.Join(harness.ReleasedSource(t), "packaging", "systemd", "idgen.toml")
	check(t, d.Exec(harness.Command{Args: []string{"serve", "--check"}, Env: []string{"IDGEN_CONFIG=" + installed}}).Err())
	refused := d.Try("serve", "--check", "--config", installed, "--lease-ttl", "1ms")
	if refused.Code != 2 || !strings.Contains(refused.Stderr, "lease-ttl") {
		t.Errorf("want exit code 2 and the setting's name, got %+v", refused)
	}
}
