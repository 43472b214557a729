package benchmarks

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

var (
	measureFlag = flag.Bool("measure", false, "run the benchmark")
	rowsFlag    = flag.String("rows", "", "measure only the rows whose first column matches this `regexp`, in either case")
	omitFlag    = flag.String("omit", "^$", "leave out the rows that match this `regexp`")
	besideFlag  = flag.String("beside", "", "compare each row with the idgen `binary` of another version, in place of its baseline")
	roundsFlag  = flag.Int("rounds", 7, "how often to run each trial")
	windowFlag  = flag.Duration("window", 300*time.Millisecond, "how long a trial counts, after its warm-up")
	profileFlag = flag.String("profile", "", "then save in this `file` a CPU profile of the daemon under the first row's load")
	docsFlag    = flag.String("docs", "", "rewrite performance.md and performance.svg in this `folder`")
)

const profileSeconds = 8

// trial is one piece of work, done once in each round.
type trial struct {
	name   string
	server func() *server // nil if the trial needs no server; returns nil if a tool is missing
	run    func(*server) figures
	last   bool // runs just once, after the rounds, since it would disturb them
	owner  *benchmark
}

// benchmark holds the servers and settings of one run.
type benchmark struct {
	t       *testing.T
	window  time.Duration
	binary  string // empty for the one that this checkout builds
	shrink  int    // divides the larger numbers of connections, names and shards
	profile string // the file in which to save a CPU profile, if any

	consul   func() *harness.Consul
	postgres func() *harness.Postgres
	standard func() *server // a daemon with the default settings, on Consul
	versions []string
	pending  []func() error
}

func newBenchmark(t *testing.T, window time.Duration) *benchmark {
	b := &benchmark{t: t, window: window, shrink: 1, versions: []string{runtime.Version()}}
	b.consul = lazily(func() *harness.Consul {
		version, _, _ := strings.Cut(output(t, exec.Command(harness.ConsulBinary(t), "version")), "\n")
		b.versions = append(b.versions, version)
		return harness.StartConsul(t, harness.ConsulOptions{Durable: true})
	})
	b.postgres = lazily(b.startPostgres)
	b.standard = lazily(func() *server { return b.startMember(1) })
	return b
}

func (b *benchmark) scaled(count int) int { return count / b.shrink }

func (b *benchmark) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// afterTrial puts off a check, or the closing of something, until the clock has stopped.
func (b *benchmark) afterTrial(do func() error) { b.pending = append(b.pending, do) }

// prepare starts what rows need, and returns their trials in groups.
func (b *benchmark) prepare(rows []row) [][]trial {
	groups, start := b.trials(), time.Now()
	for i := range groups {
		groups[i] = slices.DeleteFunc(groups[i], func(t trial) bool {
			needed := slices.ContainsFunc(rows, func(r row) bool { return r.series.trial == t.name || r.baseline.series.trial == t.name })
			return !needed || t.server != nil && t.server() == nil
		})
		for j := range groups[i] {
			groups[i][j].owner = b
		}
	}
	fmt.Printf("setting up took %.1f s\n", time.Since(start).Seconds())
	return groups
}

// prepareBeside is prepare for this binary and another. It returns rows that divide the figures of one by those of the other.
func (b *benchmark) prepareBeside(binary string, rows []row) ([]row, [][]trial) {
	const suffix = ", by the other binary"
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].baseline, rows[i].target = baseline{}, noTarget
	}
	other := newBenchmark(b.t, b.window)
	other.binary, other.shrink, other.consul, other.postgres = binary, b.shrink, b.consul, b.postgres
	groups := b.prepare(rows)
	for i, group := range other.prepare(rows) {
		for j, t := range group {
			t.name += suffix
			groups[i] = slices.Insert(groups[i], 2*j+1, t)
		}
	}
	for i, r := range rows {
		rows[i].baseline = baseline{name: filepath.Base(binary), series: series{r.series.trial + suffix, r.series.figure}}
	}
	return rows, groups
}

// perform runs a trial, enters its figures, and then makes its checks.
func (t trial) perform(into results) {
	b := t.owner
	var s *server
	if t.server != nil {
		s = t.server()
	}
	for f, value := range t.run(s) {
		into[series{t.name, f}] = append(into[series{t.name, f}], value)
	}
	for _, do := range b.pending {
		if err := do(); err != nil {
			b.t.Fatalf("after the trial %q: %v", t.name, err)
		}
	}
	b.pending = nil
}

// measure runs every trial once in each round. It rotates the groups, and the trials within each, and takes those
// backwards in every second round, so that no trial always follows the same other one.
func (b *benchmark) measure(groups [][]trial, rounds int) results {
	all := results{}
	for round := range rounds {
		start := time.Now()
		for _, group := range rotated(groups, round) {
			if group = rotated(group, round); round%2 == 1 {
				slices.Reverse(group)
			}
			for _, t := range group {
				if !t.last {
					t.perform(all)
				}
			}
		}
		fmt.Printf("round %d of %d took %.1f s\n", round+1, rounds, time.Since(start).Seconds())
	}
	for _, t := range slices.Concat(groups...) {
		if start := time.Now(); t.last {
			t.perform(all)
			if took := time.Since(start); took > time.Second {
				fmt.Printf("the trial %q took %.1f s\n", t.name, took.Seconds())
			}
		}
	}
	return all
}

// saveProfile repeats a row's trial for as long as its daemon takes a profile.
func (b *benchmark) saveProfile(groups [][]trial, r row) {
	trials := slices.Concat(groups...)
	i := slices.IndexFunc(trials, func(t trial) bool { return t.name == r.series.trial })
	if i < 0 || trials[i].server == nil || r.series.figure == delay {
		b.t.Fatalf("the row %q has no lasting daemon to profile; choose another with -rows", r.work)
	}
	conn := trials[i].server().daemon.Dial()
	_, err := fmt.Fprintf(conn, "GET /debug/pprof/profile?seconds=%d HTTP/1.1\r\nHost: idgen\r\n\r\n", profileSeconds)
	b.must(err)
	for start := time.Now(); time.Since(start) < profileSeconds*time.Second; {
		trials[i].perform(results{})
	}
	b.must(conn.SetReadDeadline(time.Now().Add(harness.Patience)))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	b.must(err)
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		b.t.Fatalf("the daemon gave no profile: %s, %v, %.200q", response.Status, err, profile)
	}
	b.must(os.WriteFile(b.profile, profile, 0o644))
	fmt.Printf("\nThe daemon during %q: go tool pprof -top %s\n", r.work, b.profile)
}

// conditions is a line that says where and how the figures were measured.
func (b *benchmark) conditions(rounds int) string {
	kernel, err := os.ReadFile("/proc/sys/kernel/osrelease")
	b.must(err)
	release, _, _ := strings.Cut(strings.TrimSpace(string(kernel)), "-")
	return fmt.Sprintf("%d cores of %s, Linux %s, %s. Medians of %d rounds of %v.",
		runtime.NumCPU(), cmp.Or(b.procField("cpuinfo", "model name"), runtime.GOARCH), release,
		strings.Join(b.versions, ", "), rounds, b.window)
}

// pages returns the text of the manual's two files, by name, given the folder that has them now.
func (b *benchmark) pages(folder, conditions string, all results) map[string]string {
	old, err := os.ReadFile(filepath.Join(folder, "performance.md"))
	b.must(err)
	page, err := splice(string(old), pageText(conditions, all))
	b.must(err)
	return map[string]string{"performance.md": page, "performance.svg": chart(all)}
}

// fromRoot takes a relative path from the top of the checkout, since go test runs in the package's folder.
func fromRoot(t *testing.T, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(harness.Root(t), path)
}

// selectRows returns the rows whose first column matches one pattern and not the other, in either case and without backticks.
func (b *benchmark) selectRows(wanted, unwanted string) []row {
	matches := func(pattern string, r row) bool {
		found, err := regexp.MatchString("(?i)"+pattern, strings.ReplaceAll(r.work, "`", ""))
		b.must(err)
		return found
	}
	return slices.DeleteFunc(allRows(), func(r row) bool { return !matches(wanted, r) || matches(unwanted, r) })
}

// TestMeasure is the benchmark. A wrong value or an error fails it; a missed target is only reported.
func TestMeasure(t *testing.T) {
	needMeasuring(t)
	b := newBenchmark(t, *windowFlag)
	b.profile = fromRoot(t, *profileFlag)
	docs := fromRoot(t, *docsFlag)
	rows := b.selectRows(*rowsFlag, *omitFlag)
	switch {
	case harness.Race:
		t.Fatal("the race detector would slow the load; leave out -race")
	case *roundsFlag < 1 || b.window <= 0:
		t.Fatal("-rounds and -window must be above zero")
	case len(rows) == 0:
		t.Fatalf("-rows and -omit leave none of these:\n%s", table(allRows(), nil))
	case docs != "" && (len(rows) < len(allRows()) || *besideFlag != ""):
		t.Fatal("-docs needs the ordinary run; leave out either -docs, or -rows, -omit and -beside")
	case docs != "":
		b.pages(docs, "", nil) // so that a wrong folder fails now, and not after minutes
	}

	var groups [][]trial
	if *besideFlag == "" {
		groups = b.prepare(rows)
	} else {
		rows, groups = b.prepareBeside(fromRoot(t, *besideFlag), rows)
	}
	all := b.measure(groups, *roundsFlag)
	conditions := b.conditions(*roundsFlag)
	report := conditions + "\n\n" + table(rows, all)
	fmt.Printf("\n%s\nOf %d rows, %d missed their target, %d not measured.\n", report, len(rows), strings.Count(report, missed), strings.Count(report, unmeasured))
	if docs != "" {
		for name, text := range b.pages(docs, conditions, all) {
			b.must(os.WriteFile(filepath.Join(docs, name), []byte(text), 0o644))
		}
	}
	if b.profile != "" {
		b.saveProfile(groups, rows[0])
	}
}

// TestEveryRowCanBeMeasured runs one tiny round, and holds no figure to its target.
func TestEveryRowCanBeMeasured(t *testing.T) {
	b := newBenchmark(t, 20*time.Millisecond)
	b.shrink = 16
	// The 500 daemons cannot be made few. C stands for the other clients' programs, whose peers take minutes to build.
	rows := b.selectRows("", "^(500 daemons|Rust|Java|Node.js|Python)")
	groups := b.prepare(rows)
	all := b.measure(groups, 1)

	known := func(groups [][]trial, s series) bool {
		return s.trial == "" || slices.ContainsFunc(slices.Concat(groups...), func(t trial) bool { return t.name == s.trial })
	}
	for _, r := range rows {
		if every := b.trials(); !known(every, r.series) || !known(every, r.baseline.series) {
			t.Errorf("%s: there is no such trial", r.work)
		}
		if !known(groups, r.series) || !known(groups, r.baseline.series) {
			continue // a tool is missing, which a skipped subtest has reported
		}
		score, verdict := r.judge(all)
		if verdict != unmeasured && strings.HasPrefix(r.series.trial, "idle beside") {
			continue // In so short a window an idle daemon may do nothing at all, which leaves no ratio.
		}
		mayBeZero := slices.Contains([]figure{cpu, leastShare, clientAllocations, daemonAllocations}, r.series.figure)
		if verdict == unmeasured || math.IsNaN(score.median) || math.IsInf(score.median, 0) || score.median == 0 && !mayBeZero {
			t.Errorf("%s: %s, with %v", r.work, verdict, score.median)
		}
	}

	pages := b.pages(fromRoot(t, "docs"), b.conditions(1), all)
	var drawn struct {
		Bars []struct{} `xml:"rect"`
	}
	b.must(xml.Unmarshal([]byte(pages["performance.svg"]), &drawn))
	if len(drawn.Bars) == 0 || !strings.Contains(pages["performance.md"], expectations[0].title) {
		t.Errorf("the chart has no bars, or the page no table:\n%s", pages)
	}
}

func TestARowCanBeMeasuredBesideAnotherBinary(t *testing.T) {
	b := newBenchmark(t, 20*time.Millisecond)
	rows, groups := b.prepareBeside(harness.ReleasedBinary(t), b.selectRows("^Idle on the embedded store: resident", "^$"))
	if score, _ := rows[0].judge(b.measure(groups, 1)); score.median <= 0 {
		t.Errorf("the ratio is %v", score.median)
	}
	var binaries []string
	for _, trial := range slices.Concat(groups...) {
		binaries = append(binaries, trial.server().daemon.Binary)
	}
	if want := []string{harness.PlainBinary(t), harness.ReleasedBinary(t)}; !slices.Equal(binaries, want) {
		t.Errorf("the trials ran %q, not %q", binaries, want)
	}
}
