// Package sqltime writes SQL that turns an ID of a layout into its time, and a time into its lowest ID.
// For PostgreSQL it also writes a generator, which makes IDs in the database.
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

	"example.com/idgen/cmd/idgen/internal/backfill"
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

// Script says what SQL to write.
type Script struct {
	Layout layout.Layout
	// Since is the time from which all keys are IDs. If it is zero, only those of the epoch's first moments are taken for older keys.
	Since time.Time
	// Functions is whether MySQL gets functions, which not every user may create, in place of procedures.
	Functions bool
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

	SinceMS   int64  // the earliest time that may be asked for
	First     uint64 // the lowest key that is taken for an ID
	Functions bool

	OldKey, TooEarly string // the messages for a key below First and a time before SinceMS; MySQL allows 128 characters
}

func (s Script) terms() terms {
	l := s.Layout
	shift, unsigned := l.Shift(layout.Time), l.Unsigned && l.Width() == 64
	highest := uint64(l.LastTick())<<shift | (1<<shift - 1)
	end, since := min(highest, math.MaxUint64-1)+1, max(l.TickAt(s.Since), 0)
	t := terms{
		Description: fmt.Sprintf("%s, in ticks of %v since %s", l, l.Tick, l.Epoch.Format(time.RFC3339Nano)),
		EpochMS:     l.Epoch.UnixMilli(), TickMS: l.Tick.Milliseconds(),
		Shift: shift, PerTick: 1 << shift, TimeMask: l.Size(layout.Time) - 1,
		Unsigned: unsigned, End: end, SignedEnd: min(end, math.MaxInt64),
		SinceMS: l.TimeOf(since).UnixMilli(), First: uint64(since) << shift, Functions: s.Functions,
		OldKey:   "this key is not an idgen ID, so it holds no time; use a column of times, or give the old rows IDs with idgen backfill",
		TooEarly: fmt.Sprintf("rows from before %s have no idgen IDs; select them by a column of times, or see idgen backfill", l.TimeOf(since).Format(time.RFC3339)),
	}
	//safeguard:old-keys-have-no-time
	t.First = max(t.First, uint64(backfill.FirstTick(l))<<shift)
	if !unsigned {
		t.End = t.SignedEnd
	}
	return t
}

// Write writes the SQL for times.
func (d Database) Write(out io.Writer, s Script) error { return execute(out, string(d), s.terms()) }

func execute(out io.Writer, name string, data any) error {
	script, err := template.ParseFS(templates, name+".sql.tmpl")
	if err != nil {
		return err
	}
	return script.Execute(out, data)
}
