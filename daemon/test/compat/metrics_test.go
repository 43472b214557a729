package compat

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

var (
	// documentedMetric finds the names in the first column of the manual's table.
	documentedMetric = regexp.MustCompile("(?m)(?:^\\| |`, )`([a-z_]+)")
	// buildLabel finds labels whose values differ between builds.
	buildLabel = regexp.MustCompile(`version="[^"]*"`)
	// steadyMetric finds the series whose values follow from the requests alone.
	steadyMetric = regexp.MustCompile(`^idgen_(issued_total|errors_total|caller_issued_total|caller_drawn_total|id_capacity|fleet_format|can_resume|disk_up|short_reservation|ready|store_up|blocked|numbers_|clock_steps_total|build_info)`)
)

func TestMetricsStillWork(t *testing.T) {
	t.Parallel()
	// Only a fleet's short reservation has all the metrics.
	start := func(v version) *harness.Daemon {
		return v.startWithCounters(t, harness.SharedConsul(t).NewFleet().Flags("--lease-ttl", "1m")...)
	}
	before, now := start(released), start(today)
	for _, d := range []*harness.Daemon{before, now} {
		for _, route := range []string{"ids", "uuids", "objectids", "tokens", "sequences/orders/next", "keys/links/next", "keys/absent/next"} {
			d.HTTP().Get("/v1/" + route + "?count=7")
		}
	}

	// Some series appear only after a scrape has set off a reading of the store. The release's manual says when all are there.
	manual, err := os.ReadFile(filepath.Join(harness.ReleasedSource(t), "docs", "monitoring.md"))
	check(t, err)
	_, table, _ := strings.Cut(string(manual), "| Metric ")
	table, _, _ = strings.Cut(table, "\n\n")
	documented := documentedMetric.FindAllStringSubmatch(table, -1)
	if len(documented) == 0 {
		t.Fatal("found no metrics in the release's manual")
	}
	var want map[string]string
	harness.Eventually(t, "the release to show the metrics in its manual", func() error {
		want = scrape(before)
		for _, match := range documented {
			if want["# TYPE idgen_"+match[1]] == "" {
				return fmt.Errorf("%s is missing", match[1])
			}
		}
		return nil
	})

	harness.Eventually(t, "the release's metrics", func() error {
		var problems []error
		got := scrape(now)
		for name, value := range want {
			mustAgree := strings.HasPrefix(name, "# TYPE") || steadyMetric.MatchString(name)
			if got[name] == "" || mustAgree && got[name] != value {
				problems = append(problems, fmt.Errorf("%s was %q, and is %q", name, value, got[name]))
			}
		}
		return errors.Join(problems...)
	})
}

// scrape maps each series to its value, and each "# TYPE name" to the type.
func scrape(d *harness.Daemon) map[string]string {
	lines := map[string]string{}
	for line := range strings.Lines(buildLabel.ReplaceAllString(d.HTTP().Get("/metrics").Body, "version")) {
		if !strings.HasPrefix(line, "# HELP") {
			lastSpace := strings.LastIndex(line, " ")
			lines[line[:lastSpace]] = strings.TrimSpace(line[lastSpace:])
		}
	}
	return lines
}
