package benchmarks

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// pacedRun is a running benchmark program that makes rare calls.
type pacedRun struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (b *benchmark) startPaced(program string, s *server, warmUp, length time.Duration, p pace) *pacedRun {
	run := &pacedRun{cmd: exec.CommandContext(b.t.Context(), program, "paced",
		fmt.Sprint(warmUp.Seconds()), fmt.Sprint(length.Seconds()), fmt.Sprint(p.intervalMS), fmt.Sprint(p.burst), p.work)}
	run.cmd.Env = harness.Environ(protocol.SocketVariable + "=" + s.socket)
	run.cmd.Stdout, run.cmd.Stderr = &run.stdout, &run.stderr
	b.must(run.cmd.Start())
	return run
}

func (b *benchmark) finishPaced(run *pacedRun) figures {
	if err := run.cmd.Wait(); err != nil {
		b.t.Fatalf("%s: %v\n%s", run.cmd, err, &run.stderr)
	}
	var ns map[string]float64
	b.must(json.Unmarshal(run.stdout.Bytes(), &ns))
	return figures{
		medianCall: ns["idgen_median_ns"] / 1e9, meanCall: ns["idgen_mean_ns"] / 1e9,
		theirMedianCall: ns["uuid_median_ns"] / 1e9, theirMeanCall: ns["uuid_mean_ns"] / 1e9,
	}
}

// rareCalls returns a language's trial for each pace. Its program alternates with the baseline by itself, and takes
// seconds to gather enough calls, so it runs just once, with a process for each pace at the same time.
func (b *benchmark) rareCalls(language string, program func() string, further ...pace) (trials []trial) {
	paces := slices.Concat(paces, randomValues, further)
	measured := lazily(func() (all []figures) {
		var runs []*pacedRun
		for _, p := range paces {
			runs = append(runs, b.startPaced(program(), b.standard(), b.renewal()*3/10, b.renewal()*7/10, p))
		}
		for _, run := range runs {
			all = append(all, b.finishPaced(run))
		}
		return all
	})
	for i, p := range paces {
		trials = append(trials, trial{
			name: p.of(language), server: b.standardIfBuilt(program), last: true,
			run: func(*server) figures { return measured()[i] },
		})
	}
	return trials
}

// pythonImport finds the CPU time of `import idgen`, with its bytecode cached as after an install.
func (b *benchmark) pythonImport() trial {
	cache := lazily(func() string { return harness.Dir(b.t) })
	return trial{name: "import", run: func(*server) figures {
		if _, err := exec.LookPath("python3"); err != nil {
			return nil
		}
		var printed string
		for range 2 { // the first may fill the cache
			cmd := exec.Command("python3", "-c", "import time; start = time.process_time(); import idgen; print(time.process_time() - start)")
			cmd.Env = harness.Environ("PYTHONPATH="+filepath.Join(harness.Root(b.t), "clients/python/src"), "PYTHONPYCACHEPREFIX="+cache(), "PYTHONDONTWRITEBYTECODE=")
			printed = output(b.t, cmd)
		}
		seconds, err := strconv.ParseFloat(strings.TrimSpace(printed), 64)
		b.must(err)
		return figures{cpuPerItem: seconds}
	}}
}

// manyRareCallers finds what a daemon spends on 200 processes that each call 20 times a second.
func (b *benchmark) manyRareCallers(program func() string) func(*server) figures {
	return func(*server) figures {
		s := b.startMember(0)
		defer s.daemon.Kill()
		var runs []*pacedRun
		for range b.scaled(200) {
			runs = append(runs, b.startPaced(program(), s, 0, 2*b.renewal()+b.window, paces[0]))
		}
		time.Sleep(b.renewal())
		start, used := time.Now(), b.cpuTime(s)
		time.Sleep(b.renewal())
		share := (b.cpuTime(s) - used).Seconds() / time.Since(start).Seconds()
		for _, run := range runs {
			b.finishPaced(run)
		}
		return figures{cpu: share}
	}
}

// besideIdleLanes has one client draw all that it can from a daemon that has granted 32 lanes, which nobody uses.
func (b *benchmark) besideIdleLanes() trial {
	var holders []*harness.Conn
	return trial{name: "beside lanes", server: lazily(func() *server {
		s := b.startMember(0)
		for range 32 {
			holders = append(holders, s.daemon.Dial())
		}
		return s
	}), run: func(s *server) figures {
		for _, conn := range holders {
			harness.Eventually(b.t, "a lane", func() error {
				_, err := conn.Lane(time.Now(), time.Hour)
				return err
			})
		}
		return b.next(1, 1)(s)
	}}
}
