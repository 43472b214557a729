package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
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

// section returns the text between a heading of the page and the next heading.
func (o operator) section(heading string) string {
	o.t.Helper()
	page := string(readFile(o.t, filepath.Join(harness.Root(o.t), "docs", "recovery.md")))
	_, text, found := strings.Cut(page, "# "+heading+"\n")
	if !found {
		o.t.Fatalf("the page has no section %q", heading)
	}
	text, _, _ = strings.Cut(text, "\n##")
	return text
}

// find returns what the one group of a pattern matches first in a section.
func (o operator) find(heading, pattern string) string {
	o.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(o.section(heading))
	if match == nil {
		o.t.Fatalf("the section %q has no match of %q", heading, pattern)
	}
	return match[1]
}

func (o operator) try(d *harness.Daemon, script string) (string, error) {
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = o.dir
	shell.Env = harness.Environ("IDGEN_SOCKET="+d.Socket, "PATH="+o.dir+":"+os.Getenv("PATH"))
	output, err := shell.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return string(output), err
}

func (o operator) run(d *harness.Daemon, script string) {
	o.t.Helper()
	_, err := o.try(d, script)
	check(o.t, err)
}

// script returns the first block of shell commands in a section.
func (o operator) script(heading string) string {
	o.t.Helper()
	return o.find(heading, "(?s)```sh\n(.*?)```")
}

// everyKind draws IDs, and values from each kind of sequence and pool.
type everyKind struct {
	*values
	ledgers map[string]*harness.Ledger

	mutex   sync.Mutex
	highest map[string]uint64 // of each sequence, as the operator's tables would show it
}

// These are the counters of everyKind, with the flags that create them.
var (
	runbookSequences = map[string]string{"adaptive": "", "fixed": "--block 100", "strict": "--block 1", "strided": "--start 2 --stride 2"}
	runbookPools     = map[string]string{"lasting": "", "expiring": "--ttl 30d", "growing": "--alphabet digits --ttl 30d"}
)

func newEveryKind(t *testing.T, d *harness.Daemon) *everyKind {
	e := &everyKind{values: newValues(t), ledgers: map[string]*harness.Ledger{}, highest: map[string]uint64{}}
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
		e.noteHighest(name, runs)
		errs = append(errs, err)
	}
	for name := range runbookPools {
		keys, _, err := conn.Keys(name, 50)
		e.ledgers[name].AddKeys(source, keys...)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (e *everyKind) noteHighest(name string, runs []protocol.Run) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, run := range runs {
		e.highest[name] = max(e.highest[name], run.Last())
	}
}

// load draws from a daemon's socket until the test ends, whether the daemon runs or not.
func (e *everyKind) load(d *harness.Daemon) *stream {
	return e.repeat(func() error { return onNewConnection(d, e.draw) })
}

func TestRunbookForALostEmbeddedStore(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		d, o := harness.StartDaemon(t, l.flags("7")...), newOperator(t)
		e := newEveryKind(t, d)
		load := e.load(d)
		load.waitServed()
		o.run(d, o.script("Taking a backup"))
		load.waitServed()

		d.Reboot()
		d.StateDir += "-new"
		o.run(d.Start().WaitListening(), o.script("Importing a backup"))
		load.waitServed()
	})
}

// runbookLease is short, so that the page's waits are too. They are the sum of these two durations.
const runbookLease, runbookTolerance = 6 * time.Second, time.Second

func newRunbookMember(t *testing.T, fleet harness.Fleet, l leasing, number string) *harness.Daemon {
	return harness.NewDaemon(t, fleet.Flags(l.flags(number, "--lease-ttl", runbookLease.String(), "--clock-tolerance", runbookTolerance.String())...)...)
}

func TestRunbookForRestoringConsul(t *testing.T) {
	t.Parallel()
	const heading = "Restoring Consul"
	each(t, rollbacks, func(t *testing.T, prepare rollback) {
		each(t, leasings, func(t *testing.T, l leasing) {
			consul, o := harness.StartConsul(t, harness.ConsulOptions{}), newOperator(t)
			fleet := consul.NewFleet()
			first := newRunbookMember(t, fleet, l, "0").Start().WaitReady()
			e := newEveryKind(t, first)
			goBack := prepare(consul)
			second, newcomer := newRunbookMember(t, fleet, l, "1").Start(), newRunbookMember(t, fleet, l, "2")
			loads := []*stream{e.load(first), e.load(second), e.load(newcomer)}
			loads[0].waitServed()
			loads[1].waitServed()

			o.run(first, o.script("Taking a backup"))
			loads[1].waitServed()
			goBack()
			status, sign := o.find(heading, "Wait until `(.*?)` shows"), o.find(heading, "Wait until `.*?` shows `(.*?)`")
			harness.Eventually(t, "the status to show "+sign, func() error {
				output, _ := o.try(first, status) // Its exit code says only whether IDs are being served.
				return lacks(output, sign)
			})
			newcomer.Start()
			o.run(first, o.find("Importing a backup", "(?m)^(idgen import .*)$"))
			o.run(first, o.find(heading, "Run `(idgen recover.*?)`"))
			o.run(first, o.find(heading, `then\s+run\s+`+"`(idgen recover.*?)`"))
			for _, load := range loads {
				load.waitServed()
			}
		})
	})
}

func TestRunbookIfNoDaemonRemembers(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		consul, o := harness.StartConsul(t, harness.ConsulOptions{}), newOperator(t)
		d := newRunbookMember(t, consul.NewFleet(), l, "7").Start().WaitReady()
		e := newEveryKind(t, d)
		snapshot, load := consul.Snapshot(), e.load(d)
		load.waitServed()
		o.run(d, o.script("Taking a backup"))
		load.waitServed()

		d.Reboot()
		load.stop()
		d.StateDir += "-new"
		consul.Restore(snapshot)
		time.Sleep(runbookLease + runbookTolerance)
		d.Start().WaitListening()
		advance := o.find("If no daemon remembers", "`(idgen sequence advance).*?`")
		for name, highest := range e.highest {
			o.run(d, fmt.Sprint(advance, " ", name, " ", highest+1))
		}
		o.run(d, o.script("Importing a backup"))
		e.load(d).waitServed()
	})
}
