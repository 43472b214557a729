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
	roundsFlag  = flag.Int("rounds", 15, "how often to run each trial")
	windowFlag  = flag.Duration("window", 300*time.Millisecond, "how long a trial counts, after its warm-up")
	profileFlag = flag.String("profile", "", "then save in this `file` a CPU profile of the daemon under the first row's load")
	docsFlag    = flag.String("docs", "", "rewrite performance.md and performance.svg in this `folder`")
)

const profileSeconds = 8

// trial is one piece of work, done once in each round.
type trial struct {
	name   string
	server func() *server // nil if it needs none; returns nil for lack of a tool
	run    func(*server) figures
	last   bool // runs just once, after the rounds, since it would disturb them
}

// lab is one run of the benchmark.
type lab struct {
	t       *testing.T
	window  time.Duration
	shrink  int    // divides the larger numbers of connections, names and shards
	profile string // the file for one, if any

	consul   func() *harness.Consul
	standard func() *server // a daemon with the default settings, on Consul
	versions []string
	pending  []func() error
}

func newLab(t *testing.T, window time.Duration) *lab {
	l := &lab{t: t, window: window, shrink: 1, versions: []string{runtime.Version()}}
	l.consul = lazily(func() *harness.Consul {
		version, _, _ := strings.Cut(output(t, exec.Command(harness.ConsulBinary(t), "version")), "\n")
		l.versions = append(l.versions, version)
		return harness.StartConsul(t, harness.ConsulOptions{Durable: true})
	})
	l.standard = lazily(func() *server { return l.startMember(1) })
	return l
}

func (l *lab) scaled(count int) int { return count / l.shrink }

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// afterTrial puts off a check, or the closing of something, until the clock has stopped.
func (l *lab) afterTrial(do func() error) { l.pending = append(l.pending, do) }

// prepare starts what rows need, and returns their trials in groups.
func (l *lab) prepare(rows []row) [][]trial {
	groups, start := l.trials(), time.Now()
	for i := range groups {
		groups[i] = slices.DeleteFunc(groups[i], func(t trial) bool {
			needed := slices.ContainsFunc(rows, func(r row) bool { return r.series.trial == t.name || r.baseline.series.trial == t.name })
			return !needed || t.server != nil && t.server() == nil
		})
	}
	fmt.Printf("setting up took %.1f s\n", time.Since(start).Seconds())
	return groups
}

func (l *lab) perform(t trial, into results) {
	var s *server
	if t.server != nil {
		s = t.server()
	}
	for f, value := range t.run(s) {
		into[series{t.name, f}] = append(into[series{t.name, f}], value)
	}
	for _, do := range l.pending {
		if err := do(); err != nil {
			l.t.Fatalf("after the trial %q: %v", t.name, err)
		}
	}
	l.pending = nil
}

// measure rotates the groups, and the trials within each, so that none always runs in another's wake.
func (l *lab) measure(groups [][]trial, rounds int) results {
	all := results{}
	for round := range rounds {
		start := time.Now()
		for _, group := range rotated(groups, round) {
			for _, t := range rotated(group, round) {
				if !t.last {
					l.perform(t, all)
				}
			}
		}
		fmt.Printf("round %d of %d took %.1f s\n", round+1, rounds, time.Since(start).Seconds())
	}
	for _, t := range slices.Concat(groups...) {
		if t.last {
			l.perform(t, all)
		}
	}
	return all
}

// saveProfile repeats a row's trial for as long as its daemon takes a profile.
func (l *lab) saveProfile(groups [][]trial, r row) {
	trials := slices.Concat(groups...)
	i := slices.IndexFunc(trials, func(t trial) bool { return t.name == r.series.trial })
	if i < 0 || trials[i].server == nil || r.series.figure == delay {
		l.t.Fatalf("the row %q has no lasting daemon to profile; choose another with -rows", r.work)
	}
	conn := trials[i].server().daemon.Dial()
	_, err := fmt.Fprintf(conn, "GET /debug/pprof/profile?seconds=%d HTTP/1.1\r\nHost: idgen\r\n\r\n", profileSeconds)
	l.must(err)
	for start := time.Now(); time.Since(start) < profileSeconds*time.Second; {
		l.perform(trials[i], results{})
	}
	l.must(conn.SetReadDeadline(time.Now().Add(harness.Patience)))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	l.must(err)
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		l.t.Fatalf("the daemon gave no profile: %s, %v, %.200q", response.Status, err, profile)
	}
	l.must(os.WriteFile(l.profile, profile, 0o644))
	fmt.Printf("\nThe daemon during %q: go tool pprof -top %s\n", r.work, l.profile)
}

// report is the table under a line that says where and how it was measured.
func (l *lab) report(rows []row, all results, rounds int) string {
	kernel, err := os.ReadFile("/proc/sys/kernel/osrelease")
	l.must(err)
	release, _, _ := strings.Cut(strings.TrimSpace(string(kernel)), "-")
	return fmt.Sprintf("%d cores of %s, Linux %s, %s. Medians of %d rounds of %v.\n\n%s",
		runtime.NumCPU(), cmp.Or(l.procField("cpuinfo", "model name"), runtime.GOARCH), release,
		strings.Join(l.versions, ", "), rounds, l.window, table(rows, all))
}

// pages returns the text of the manual's two files, by name, given the folder that has them now.
func (l *lab) pages(folder, report string, all results) map[string]string {
	old, err := os.ReadFile(filepath.Join(folder, "performance.md"))
	l.must(err)
	page, err := splice(string(old), "\n![The speed of idgen beside the alternatives](performance.svg)\n\n"+report+"\n")
	l.must(err)
	return map[string]string{"performance.md": page, "performance.svg": chart(all)}
}

// fromRoot takes a relative path from the top of the checkout, since go test runs in the package's folder.
func fromRoot(t *testing.T, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(harness.Root(t), path)
}

// TestMeasure is the benchmark. A wrong value or an error fails it; a missed target is only reported.
func TestMeasure(t *testing.T) {
	if !*measureFlag {
		t.Skip("`make bench` runs this, with -measure")
	}
	l := newLab(t, *windowFlag)
	l.profile = fromRoot(t, *profileFlag)
	docs := fromRoot(t, *docsFlag)
	pattern, err := regexp.Compile("(?i)" + *rowsFlag)
	l.must(err)
	rows := slices.DeleteFunc(allRows(), func(r row) bool { return !pattern.MatchString(strings.ReplaceAll(r.work, "`", "")) })
	switch {
	case harness.Race:
		t.Fatal("the race detector would slow the load; leave out -race")
	case *roundsFlag < 1 || l.window <= 0:
		t.Fatal("-rounds and -window must be above zero")
	case len(rows) == 0:
		t.Fatalf("-rows %q matches none of these:\n%s", *rowsFlag, table(allRows(), nil))
	case docs != "" && len(rows) < len(allRows()):
		t.Fatal("-docs needs the whole table; leave out one of -docs and -rows")
	case docs != "":
		l.pages(docs, "", nil) // so that a wrong folder fails now, and not after minutes
	}

	groups := l.prepare(rows)
	all := l.measure(groups, *roundsFlag)
	report := l.report(rows, all, *roundsFlag)
	fmt.Printf("\n%s\n%d of %d targets missed, %d not measured.\n", report, strings.Count(report, missed), len(rows), strings.Count(report, unmeasured))
	if docs != "" {
		for name, text := range l.pages(docs, report, all) {
			l.must(os.WriteFile(filepath.Join(docs, name), []byte(text), 0o644))
		}
	}
	if l.profile != "" {
		l.saveProfile(groups, rows[0])
	}
}

// TestEveryRowCanBeMeasured runs one tiny round, and holds no figure to its target.
func TestEveryRowCanBeMeasured(t *testing.T) {
	l := newLab(t, 20*time.Millisecond)
	l.shrink = 16
	rows := allRows()
	groups := l.prepare(rows)
	all := l.measure(groups, 1)

	known := func(groups [][]trial, s series) bool {
		return s.trial == "" || slices.ContainsFunc(slices.Concat(groups...), func(t trial) bool { return t.name == s.trial })
	}
	for _, r := range rows {
		if every := l.trials(); !known(every, r.series) || !known(every, r.baseline.series) {
			t.Errorf("%s: there is no such trial", r.work)
		}
		if !known(groups, r.series) || !known(groups, r.baseline.series) {
			continue // skipped aloud, for lack of a tool
		}
		score, verdict := r.judge(all)
		mayBeZero := slices.Contains([]figure{cpu, leastShare, clientAllocations, daemonAllocations}, r.series.figure)
		if verdict == unmeasured || math.IsNaN(score.median) || math.IsInf(score.median, 0) || score.median == 0 && !mayBeZero {
			t.Errorf("%s: %s, with %v", r.work, verdict, score.median)
		}
	}

	pages := l.pages(fromRoot(t, "docs"), l.report(rows, all, 1), all)
	var drawn struct {
		Bars []struct{} `xml:"rect"`
	}
	l.must(xml.Unmarshal([]byte(pages["performance.svg"]), &drawn))
	if len(drawn.Bars) == 0 || !strings.Contains(pages["performance.md"], rows[0].work) {
		t.Errorf("the chart has no bars, or the page no table:\n%s", pages)
	}
}
