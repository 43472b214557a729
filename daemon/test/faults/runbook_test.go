package faults

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// The tests here follow docs/recovery.md under load, and take their commands from that page.

// operator follows the page in a shell.
type operator struct {
	t   *testing.T
	dir string // the working folder, which also holds idgen
}

func newOperator(t *testing.T) operator {
	o := operator{t: t, dir: harness.Dir(t)}
	check(t, os.Symlink(harness.Binary(t), filepath.Join(o.dir, "idgen")))
	return o
}

// These are the sections of the page that have commands.
const (
	recovering = "After a restore, a wipe or a copy"
	backingUp  = "Taking a backup"
	moving     = "Moving a fleet"
)

// scripts returns the blocks of shell commands in a section.
func (o operator) scripts(heading string) (scripts []string) {
	o.t.Helper()
	page := string(readFile(o.t, filepath.Join(harness.Root(o.t), "docs", "recovery.md")))
	_, text, _ := strings.Cut(page, "## "+heading+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1) {
		scripts = append(scripts, match[1])
	}
	if len(scripts) == 0 {
		o.t.Fatalf("the page has no commands under %q", heading)
	}
	return scripts
}

func (o operator) run(d *harness.Daemon, scripts ...string) {
	o.t.Helper()
	shell := exec.Command("sh", "-exc", strings.Join(scripts, "\n"))
	shell.Dir = o.dir
	shell.Env = harness.Environ("IDGEN_SOCKET="+d.Socket, "PATH="+o.dir+":"+os.Getenv("PATH"))
	if output, err := shell.CombinedOutput(); err != nil {
		o.t.Fatalf("%v\n%s", err, output)
	}
}

// everyKind draws IDs, and values from each kind of sequence and pool.
type everyKind struct {
	*values
	ledgers map[string]*harness.Ledger
}

// These are the counters of everyKind, with the flags that create them.
var (
	runbookSequences = map[string]string{"adaptive": "", "fixed": "--block 100", "strict": "--block 1", "strided": "--start 2 --stride 2"}
	runbookPools     = map[string]string{"lasting": "", "expiring": "--ttl 30d", "growing": "--alphabet digits --max-length 9 --ttl 30d"}
)

func newEveryKind(t *testing.T, d *harness.Daemon) *everyKind {
	e := &everyKind{values: newValues(t), ledgers: map[string]*harness.Ledger{}}
	for command, counters := range map[string]map[string]string{"sequence": runbookSequences, "keys": runbookPools} {
		for name, flags := range counters {
			d.Run(append([]string{command, "create", name}, strings.Fields(flags)...)...)
			ledger := &harness.Ledger{}
			e.ledgers[name] = ledger
			t.Cleanup(func() {
				if err := ledger.Check(); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			})
		}
	}
	return e
}

func (e *everyKind) draw(conn *harness.Conn) error {
	source, errs := conn.RemoteAddr().String(), []error{e.tryIDs(conn)}
	for name := range runbookSequences {
		runs, err := conn.Sequence(name, 20)
		e.ledgers[name].Add(source, runs...)
		errs = append(errs, err)
	}
	for name := range runbookPools {
		keys, _, err := conn.Keys(name, 50)
		e.ledgers[name].AddKeys(source, keys...)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// load draws from a daemon's socket until the test ends, whether the daemon runs or not.
func (e *everyKind) load(d *harness.Daemon) *stream {
	return e.repeat(func() error { return onNewConnection(d, e.draw) })
}

func TestRunbookForALostEmbeddedStore(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		d, o := harness.StartDaemon(t, l.flags("7", shortLease...)...), newOperator(t)
		e := newEveryKind(t, d)
		load := e.load(d)
		load.waitServed()
		o.run(d, o.scripts(backingUp)...)
		load.waitServed()

		d.Reboot()
		d.StateDir += "-new"
		o.run(d.Start().WaitReady(), o.scripts(recovering)...)
		load.waitServed()
	})
}

// shortLease keeps fences short.
var shortLease = []string{"--lease-ttl", "6s", "--clock-tolerance", "1s"}

func TestRunbookWithDaemonsRunning(t *testing.T) {
	t.Parallel()
	each(t, rollbacks, func(t *testing.T, prepare rollback) {
		each(t, leasings, func(t *testing.T, l leasing) {
			consul, o := harness.StartConsul(t, harness.ConsulOptions{}), newOperator(t)
			fleet := consul.NewFleet()
			member := func(number string) *harness.Daemon {
				return harness.NewDaemon(t, fleet.Flags(l.flags(number, shortLease...)...)...)
			}
			first := member("0").Start().WaitReady()
			e := newEveryKind(t, first)
			goBack, taken := prepare(consul), time.Now()
			second, newcomer := member("2").Start(), member("4")
			loads := []*stream{e.load(first), e.load(second), e.load(newcomer)}
			loads[0].waitServed()
			loads[1].waitServed()

			o.run(first, o.scripts(backingUp)...)
			loads[1].waitServed()
			waitOutdated(taken)
			goBack()
			newcomer.Start() // Nobody has paused the deploys.
			o.run(first, o.scripts(recovering)...)
			for _, load := range loads {
				load.waitServed()
			}
		})
	})
}

func TestRunbookWithNoDaemonLeft(t *testing.T) {
	t.Parallel()
	each(t, rollbacks, func(t *testing.T, prepare rollback) {
		consul, o := harness.StartConsul(t, harness.ConsulOptions{}), newOperator(t)
		fleet := consul.NewFleet()
		d := harness.StartDaemon(t, fleet.Flags(shortLease...)...)
		e := newEveryKind(t, d)
		goBack, taken, load := prepare(consul), time.Now(), e.load(d)
		load.waitServed()
		o.run(d, o.scripts(backingUp)...)
		load.waitServed()

		d.Reboot()
		d.StateDir += "-new"
		waitOutdated(taken)
		goBack()
		if d.Start().WaitListening(); fleet.Record("fleet") == nil {
			d.Run("init", "--after-loss")
		}
		o.run(d, o.scripts(recovering)...)
		load.waitServed()
	})
}

// One fleet goes from the embedded store to the shared one, on to another fleet of that kind, and back.
func TestRunbookForMovingAFleet(t *testing.T) {
	t.Parallel()
	d, o := harness.StartDaemon(t, shortLease...), newOperator(t)
	e, steps := newEveryKind(t, d), o.scripts(moving)
	for _, flags := range [][]string{harness.SharedConsul(t).NewFleet().Flags(shortLease...), harness.NewFleet(t).Flags(shortLease...), shortLease, nil} {
		load := e.load(d)
		load.waitServed()
		if load.stop(); flags == nil {
			break
		}
		o.run(d, steps[0])
		d.Stop()
		d = harness.NewDaemon(t, flags...).Start().WaitListening()
		o.run(d, steps[1:]...)
	}
}
