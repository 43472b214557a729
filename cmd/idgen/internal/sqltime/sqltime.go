// Package sqltime writes SQL that turns an ID of a layout into its time, and a time into its lowest ID.
package sqltime

import (
	"embed"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/template"
	"time"

	"example.com/idgen/protocol/layout"
)

//go:embed *.sql.tmpl
var templates embed.FS

var aliases = map[string]string{"postgresql": "postgres", "psql": "postgres", "pg": "postgres", "mariadb": "mysql", "sqlite3": "sqlite"}

// Database is the name of a database that has a template.
type Database string

// Databases returns the usual names that ParseDatabase knows.
func Databases() []string { return []string{"postgres", "mysql", "sqlite"} }

// ParseDatabase reads the name of a database, in any case.
func ParseDatabase(text string) (Database, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if usual, isAlias := aliases[name]; isAlias {
		name = usual
	}
	if !slices.Contains(Databases(), name) {
		return "", fmt.Errorf("%.80q is not a database that idgen writes SQL for; use one of %s", text, strings.Join(Databases(), ", "))
	}
	return Database(name), nil
}

// terms are the numbers that the templates need.
type terms struct {
	Description string
	EpochMS     int64
	TickMS      int64
	Shift       int    // the number of bits below the time
	PerTick     uint64 // 2 to the power of Shift
	TimeMask    uint64
	Unsigned    bool   // whether IDs reach the sign bit
	End         uint64 // the lowest ID of any time after the layout's end
	SignedEnd   uint64 // End, cut to what a signed column holds
}

// Write writes the SQL for a layout.
func (d Database) Write(out io.Writer, l layout.Layout) error {
	shift, unsigned := l.Shift(layout.Time), l.Unsigned && l.Width() == 64
	highest := uint64(l.LastTick())<<shift | (1<<shift - 1)
	end := min(highest, math.MaxUint64-1) + 1
	t := terms{
		Description: fmt.Sprintf("%s, in ticks of %v since %s", l, l.Tick, l.Epoch.Format(time.RFC3339Nano)),
		EpochMS:     l.Epoch.UnixMilli(), TickMS: l.Tick.Milliseconds(),
		Shift: shift, PerTick: 1 << shift, TimeMask: l.Size(layout.Time) - 1,
		Unsigned: unsigned, End: end, SignedEnd: min(end, math.MaxInt64),
	}
	if !unsigned {
		t.End = t.SignedEnd
	}
	script, err := template.ParseFS(templates, string(d)+".sql.tmpl")
	if err != nil {
		return err
	}
	return script.Execute(out, t)
}
