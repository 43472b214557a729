package settings

import (
	"cmp"
	"fmt"
	"io/fs"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/daemon"
)

// setting ties a name to the field of a daemon.Config that it sets.
// A word of usage in backquotes names the value in the help.
type setting struct {
	name  string
	field any
	usage string
}

// list is a field that a file may give as an array.
type list struct{ text *string }

// groupedNumber is a number such as 1,023 in a list.
var groupedNumber = regexp.MustCompile(`\b[1-9]\d?,0\d\d\b`)

// typicalDurations stand in for a default when a missing unit is suggested.
var typicalDurations = map[string]time.Duration{"tick": input.TypicalTick, "reservation": input.TypicalReservation}

func table(c *daemon.Config) []setting {
	return []setting{
		bind(c, &c.Socket, "`path` of the Unix socket (default /run/idgen.sock)"),
		bind(c, &c.SocketMode, "the socket's permissions, as an octal `mode`"),
		bind(c, &c.SocketGroup, "the `group` that owns the socket"),
		bind(c, &c.StateDir, "the state `folder` (default $STATE_DIRECTORY, else the user's state folder)"),
		bind(c, &c.RunDir, "a private `folder` on tmpfs, for resuming (default $RUNTIME_DIRECTORY, $XDG_RUNTIME_DIR or /dev/shm)"),
		bind(c, &c.Store, "the `store`: consul, postgres or local (default the one whose address is set, else local)"),
		bind(c, &c.Consul, "Consul's `address` (default $CONSUL_HTTP_ADDR, else the local agent)"),
		bind(c, &c.ConsulPrefix, "the `prefix` of the fleet's keys in Consul"),
		bind(c, &c.Postgres, "PostgreSQL's `URL`, such as postgres://idgen@db/app (default the PG* variables)"),
		bind(c, &c.PostgresSchema, "the `schema` of the fleet's table in PostgreSQL"),
		bind(c, list{&c.Layout}, "the `layout`: a preset, or fields such as time:41,machine:10,counter:12"),
		bind(c, &c.Epoch, "the `time` of tick 0: a date, a time, or Unix seconds or ms (default 2026-01-01)"),
		bind(c, &c.Tick, "the `duration` of a tick, 1ms to 1s (default the layout's)"),
		bind(c, &c.Unsigned, "let IDs use the sign bit"),
		bind(c, list{&c.Machines}, "the machine `numbers` to claim one from, such as 37 or 0-255 (default all)"),
		bind(c, list{&c.Shards}, "the `shards` that this host serves, such as 0-99,200"),
		bind(c, &c.Workers, "the `number` of rings (default all that the layout has)"),
		bind(c, &c.LeaseTTL, "the `duration` of a hold on a number, and of a short reservation"),
		bind(c, &c.Reservation, "the `duration` for which to serve without the store, where safe (default 6h)"),
		bind(c, &c.MaxAge, "the `duration` by which an ID's time may lag the clock"),
		bind(c, &c.MaxWait, "the longest `duration` that a request waits"),
		bind(c, &c.ClockTolerance, "the longest `duration` of a step back of the clock to serve through"),
		bind(c, &c.DrainTime, "the shortest `duration` in which one user may use up a sequence or pool; 0 for no limit"),
		bind(c, &c.Spread, "vary the counter's start in quiet ticks, so that id % n is even"),
		bind(c, &c.HTTP, "a TCP `address` for health and metrics, such as 127.0.0.1:7070"),
		bind(c, &c.HTTPIDs, "issue values on the TCP address too"),
		bind(c, &c.HTTPTokenFile, "a `file` with the bearer token for /v1 and the full metrics on TCP"),
		bind(c, &c.Pprof, "serve /debug/pprof/ on the socket, to root and the daemon's user"),
		bind(c, &c.MaxConnections, "the highest `number` of open connections"),
		bind(c, &c.LogLevel, "the lowest `level` to log: debug, info, warn or error"),
		bind(c, &c.LogFormat, "the log's `format`: json, text, or auto for text on a terminal"),
	}
}

// bind returns the setting for a field of c, under the name in that field's tag.
func bind(c *daemon.Config, field any, usage string) setting {
	pointer := field
	if wrapped, isList := field.(list); isList {
		pointer = wrapped.text
	}
	for declared, value := range reflect.ValueOf(c).Elem().Fields() {
		if value.Addr().Interface() == pointer {
			return setting{name: declared.Tag.Get("setting"), field: field, usage: usage}
		}
	}
	panic("settings: a row of the table points outside the Config")
}

// set reads text into the setting's field. Whether the value makes sense is for daemon.Config.Check to say.
func (s setting) set(text string) (err error) {
	switch field := s.field.(type) {
	case *string:
		*field = text
	case list:
		if *field.text = text; groupedNumber.MatchString(text) {
			err = fmt.Errorf("%.80q has a thousands separator, which would make two numbers of one: write 1023 for 1,023", text)
		}
	case *time.Duration:
		*field, err = input.ParseDuration(text, cmp.Or(typicalDurations[s.name], *field, time.Minute))
	case *bool:
		*field, err = input.ParseBool(text)
	case *fs.FileMode:
		*field, err = parseMode(text)
	case *int:
		if *field, err = strconv.Atoi(input.Digits(text)); err != nil {
			err = fmt.Errorf("%.80q is not a whole number: write digits alone, such as 8", text)
		}
	}
	return err
}

// String returns the field's value as set reads it, or "" for a zero value.
func (s setting) String() string {
	switch field := s.field.(type) {
	case *string:
		return *field
	case list:
		return *field.text
	case *time.Duration:
		if *field != 0 {
			return input.FormatDuration(*field)
		}
	case *bool:
		if *field {
			return "true"
		}
	case *fs.FileMode:
		return fmt.Sprintf("%04o", uint32(*field))
	case *int:
		if *field != 0 {
			return strconv.Itoa(*field)
		}
	}
	return ""
}

func parseMode(text string) (fs.FileMode, error) {
	mode, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 9)
	// Requiring the owner's rights also catches a mode that YAML turned into decimal, such as 432.
	if err != nil || mode&0o600 != 0o600 {
		return 0, fmt.Errorf("%.80q is not a mode that lets the owner read and write: write it in octal, such as 0660", text)
	}
	return fs.FileMode(mode), nil
}
