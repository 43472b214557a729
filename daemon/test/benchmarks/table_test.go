package benchmarks

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
)

// figure is a kind of number that trials yield.
type figure int

const (
	rate       figure = iota // items a second
	uuidRate                 // of a language's own generator
	p99                      // seconds
	delay                    // seconds
	medianCall               // seconds, like the next three
	meanCall
	theirMedianCall // of what the same program alternates with
	theirMeanCall
	cpuPerItem        // seconds
	cpu               // fraction of a core
	leastShare        // fraction of the mean
	resident          // bytes
	clientAllocations // for each ID
	daemonAllocations
	bytesWritten // to the disk and to sockets, for each item or second
	bytesRead
	tableBefore // bytes, like the next
	tableAfter
)

// figures are what one trial yields in one round.
type figures map[figure]float64

// series names one figure of one trial.
type series struct {
	trial  string
	figure figure
}

// results holds each series, with a value for each round.
type results map[series][]float64

// baseline is what a row is divided by: another series, a constant, or nothing.
type baseline struct {
	name     string
	series   series
	constant float64
}

type target struct {
	bound   float64
	ceiling bool
}

// noTarget is for a row that is there only for comparison.
var noTarget target

func atLeast(bound float64) target { return target{bound, false} }
func atMost(bound float64) target  { return target{bound, true} }

type row struct {
	work     string
	series   series
	baseline baseline
	target   target
}

// The verdicts.
const (
	met        = "met"
	missed     = "MISSED"
	unmeasured = "not measured"
)

// judge divides round by round, so that a slow moment of the machine falls on both sides of a ratio.
func (r row) judge(all results) (spread, string) {
	ours, theirs := all[r.series], all[r.baseline.series]
	if len(ours) == 0 || r.baseline.series.trial != "" && len(theirs) != len(ours) {
		return spread{}, unmeasured
	}
	scores := make([]float64, len(ours))
	for round, value := range ours {
		if r.baseline.constant != 0 {
			value /= r.baseline.constant
		} else if theirs != nil {
			value /= theirs[round]
		}
		scores[round] = value
	}
	score := spreadOf(scores)
	if r.target == noTarget {
		return score, ""
	}
	if r.target.ceiling && score.median <= r.target.bound || !r.target.ceiling && score.median >= r.target.bound {
		return score, met
	}
	return score, missed
}

func (r row) cells(all results) []string {
	score, verdict := r.judge(all)
	show := r.series.figure.format
	measured, beside := show(spreadOf(all[r.series]).median), ""
	switch {
	case r.baseline.constant != 0:
		beside, show = r.baseline.name, percent
	case r.baseline.name != "":
		beside = r.baseline.name + " " + show(spreadOf(all[r.baseline.series]).median)
		show = func(ratio float64) string { return digits(ratio) + "×" }
	}
	goal := "≥ " + show(r.target.bound)
	if r.target.ceiling {
		goal = "≤ " + show(r.target.bound)
	} else if r.target == noTarget {
		goal = ""
	}
	if verdict == unmeasured {
		return []string{r.work, "", "", "", goal, verdict}
	}
	result := show(score.median)
	if len(all[r.series]) > 1 {
		result += fmt.Sprintf(" (%s to %s)", show(score.low), show(score.high))
	}
	if beside == "" {
		measured = ""
	}
	return []string{r.work, measured, beside, result, goal, verdict}
}

func (f figure) format(value float64) string {
	switch f {
	case rate, uuidRate:
		if value >= 1e6 {
			return digits(value/1e6) + " M/s"
		}
		return digits(value/1e3) + " k/s"
	case p99, delay, cpuPerItem, medianCall, meanCall, theirMedianCall, theirMeanCall:
		if value >= 1e-3 {
			return digits(value*1e3) + " ms"
		}
		return digits(value*1e6) + " µs"
	case cpu, leastShare:
		return percent(value)
	case resident, tableBefore, tableAfter:
		return digits(value/1e6) + " MB"
	default:
		return digits(math.Round(value*1e4) / 1e4)
	}
}

func percent(fraction float64) string { return digits(100*fraction) + "%" }

// digits formats a value to three significant digits.
func digits(value float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", value), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// table is the benchmark's report: each row with its target and verdict.
func table(rows []row, all results) string {
	var lines [][]string
	for _, r := range rows {
		lines = append(lines, r.cells(all))
	}
	return markdown([]string{"Work", "idgen", "Against", "Result (quartiles)", "Target", "Verdict"}, lines)
}

// markdown returns a table that is aligned, so that it reads in a terminal too.
func markdown(header []string, lines [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	for _, cells := range append([][]string{header, slices.Repeat([]string{"---"}, len(header))}, lines...) {
		fmt.Fprintf(columns, "| %s\t|\n", strings.Join(cells, "\t| "))
	}
	_ = columns.Flush()
	return text.String()
}

func TestRowsAreJudgedRoundByRound(t *testing.T) {
	ours, theirs, absent := series{"ours", rate}, series{"theirs", rate}, series{"absent", rate}
	// The medians are equal, but ours is at half of theirs in two rounds of three.
	all := results{ours: {1e3, 2e3, 4e3}, theirs: {2e3, 4e3, 1e3}, {"ours", p99}: {5e-4}, {"ours", cpu}: {math.NaN()}}
	for want, r := range map[string]row{
		"2 k/s|echo 2 k/s|0.5× (0.5× to 2.25×)|≥ 0.9×|MISSED": {"", ours, baseline{name: "echo", series: theirs}, atLeast(0.9)},
		"2 k/s|capacity|50% (37.5% to 75%)|≥ 50%|met":         {"", ours, baseline{name: "capacity", constant: 4e3}, atLeast(0.5)},
		"||500 µs|≤ 1 ms|met":                                 {"", series{"ours", p99}, baseline{}, atMost(1e-3)},
		"||500 µs|≤ 400 µs|MISSED":                            {"", series{"ours", p99}, baseline{}, atMost(4e-4)},
		"||NaN%|≤ 15%|MISSED":                                 {"", series{"ours", cpu}, baseline{}, atMost(0.15)},
		"2 k/s|Redis 2 k/s|0.5× (0.5× to 2.25×)||":            {"", ours, baseline{name: "Redis", series: theirs}, noTarget},
		"|||≥ 1×|not measured":                                {"", ours, baseline{name: "Redis", series: absent}, atLeast(1)},
	} {
		if got := strings.Join(r.cells(all)[1:], "|"); got != want {
			t.Errorf("got %s, not %s", got, want)
		}
	}
}
