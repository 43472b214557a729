package benchmarks

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// An expectation is a line of the table in docs/performance.md.
type expectation struct {
	title  string
	series series
	beside baseline
}

var expectations = []expectation{
	{"Go `Next`, called once each 50 ms", series{paces[0].of("Go"), medianCall}, baseline{name: "bwmarrin", series: series{paces[0].of("Go"), theirMedianCall}}},
	{"The same, 100 in a row, for each", series{bursts[2].of("Go"), medianCall}, baseline{name: "bwmarrin", series: series{bursts[2].of("Go"), theirMedianCall}}},
	{"Go `NextUUID7`, called once each 50 ms", series{randomValues[1].of("Go"), medianCall}, baseline{name: "google/uuid", series: series{randomValues[1].of("Go"), theirMedianCall}}},
	{"Go `Next`, called without a pause", series{"next", rate}, baseline{name: "bwmarrin", series: series{"bwmarrin", rate}}},
	{"One ID a round trip, 8 connections", series{at("idgen", 8), rate}, baseline{name: "Redis", series: series{at("Redis", 8), rate}}},
	{"The same on PostgreSQL", series{at("idgen on PostgreSQL", 8), rate}, baseline{}},
	{"One ID an HTTP request, 8 connections", series{at("HTTP", 8), rate}, baseline{name: "empty handler", series: series{at("fasthttp", 8), rate}}},
	{"Sequence values, in batches of 1,000", series{"sequence", rate}, baseline{}},
	{"UUIDv7, in batches of 1,000", series{"uuid7", rate}, baseline{}},
	{"Short keys, in batches of 1,000", series{"keys", rate}, baseline{}},
	{"A block from Consul", series{"block on " + onConsul, medianCall}, baseline{}},
	{"A block from PostgreSQL", series{"block on " + onPostgres, medianCall}, baseline{name: "bare `UPDATE`", series: series{"bare update", medianCall}}},
	{"A block from the embedded store", series{"block on " + onEmbedded, medianCall}, baseline{}},
	{"Renewals that PostgreSQL takes from 500 daemons", series{"renewals", rate}, baseline{}},
	{"Its table after 10,000 renewals", series{"renewals", tableAfter}, baseline{name: "before them", series: series{"renewals", tableBefore}}},
	{"From exec to the first ID", series{"start", delay}, baseline{}},
	{"The same with Consul dead, slowest of 50 restarts", series{"resume", delay}, baseline{}},
	{"Share of a core, idle", series{"idle Consul", cpu}, baseline{}},
	{"Share of a core, 200 processes calling each 50 ms", series{"many rare callers", cpu}, baseline{}},
	{"Memory, idle", series{"idle Consul", resident}, baseline{}},
	{"Peak memory, 8,192 shards", series{"shards", resident}, baseline{}},
	{"Peak memory, 100,000 scopes on the embedded store", series{"scopes", resident}, baseline{}},
}

// pageText is the part of docs/performance.md that the benchmark writes.
func pageText(conditions string, all results) string {
	median := func(s series) string {
		if len(all[s]) == 0 {
			return unmeasured
		}
		return s.figure.format(spreadOf(all[s]).median)
	}
	var lines [][]string
	for _, e := range expectations {
		beside := ""
		if e.beside.name != "" {
			beside = e.beside.name + ": " + median(e.beside.series)
		}
		lines = append(lines, []string{e.title, median(e.series), beside})
	}
	return "\n" + conditions + "\n\n" + markdown([]string{"Work", "idgen", "For comparison"}, lines) + "\n"
}

const beginMark, endMark = "<!-- make bench: begin -->\n", "<!-- make bench: end -->\n"

// splice replaces what stands between the marks of a page.
func splice(page, text string) (string, error) {
	before, rest, _ := strings.Cut(page, beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return "", fmt.Errorf("the page needs the line %q and then the line %q", beginMark, endMark)
	}
	return before + beginMark + text + endMark + after, nil
}

func TestThePageShowsOnlyWhatARowMeasures(t *testing.T) {
	for _, e := range expectations {
		for _, s := range []series{e.series, e.beside.series} {
			if s.trial != "" && !slices.ContainsFunc(allRows(), func(r row) bool { return r.series == s || r.baseline.series == s }) {
				t.Errorf("%s: no row has %v", e.title, s)
			}
		}
	}
}

func TestSpliceKeepsTheRestOfThePage(t *testing.T) {
	got, err := splice("a\n"+beginMark+"old\n"+endMark+"z\n", "new\n")
	if want := "a\n" + beginMark + "new\n" + endMark + "z\n"; got != want || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
	if _, err := splice(endMark+beginMark, "new\n"); err == nil {
		t.Error("marks in the wrong order were accepted")
	}
}
