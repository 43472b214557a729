//go:build unix

package daemon

import (
	"cmp"
	"fmt"
	"net"
	"os/user"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/daemon/internal/tokenfile"
	"example.com/idgen/daemon/timetext"
	"example.com/idgen/protocol/layout"
)

const (
	defaultReservation = 6 * time.Hour

	maxShards = 65536 // on one host
)

// plan is a Config that has been checked, with its defaults filled in and its text parsed.
type plan struct {
	Config
	layout  layout.Layout
	numbers lease.Numbers // the machines to choose from, or the shards to hold
	group   int
	level   zapcore.Level
	token   *tokenfile.File // nil for none
	shared  sharedStore     // the zero value on the embedded store
}

// Check returns a *ConfigError for the first setting that is wrong. It changes nothing and contacts nobody.
func (c Config) Check() error {
	p, err := c.plan()
	if err != nil {
		return err
	}
	return p.checkLifetime()
}

func (p *plan) checkLifetime() error {
	l, now := p.layout, time.Now()
	if now.Before(l.End()) {
		return nil
	}
	setting, remedy := "layout", "use a later epoch, a longer tick or more bits of time"
	if p.Epoch != "" {
		setting = "epoch"
	}
	if unsigned := (layout.Layout{Fields: l.Fields, Epoch: l.Epoch, Tick: l.Tick, Unsigned: true}); now.Before(unsigned.End()) {
		remedy += ", or --unsigned"
	}
	return wrong(setting, "%w: %s in ticks of %v from %s has no IDs since %s, and the clock says %s; %s", ErrLayoutEnded,
		l, l.Tick, l.Epoch.Format(time.RFC3339), l.End().Format(time.RFC3339), now.UTC().Format(time.RFC3339), remedy)
}

func wrong(setting, format string, args ...any) error {
	return &ConfigError{Setting: setting, Err: fmt.Errorf(format, args...)}
}

func (c Config) plan() (*plan, error) {
	p := &plan{Config: c}
	for _, choice := range []*string{&p.Store, &p.LogLevel, &p.LogFormat} {
		*choice = strings.ToLower(*choice)
	}
	for _, check := range []func() error{p.checkLayout, p.checkNumbers, p.checkLimits, p.checkListeners, p.checkLogs, p.checkStore} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) checkLayout() (err error) {
	l := &p.layout
	if *l, err = layout.Parse(p.Layout); err != nil {
		return wrong("layout", "%w", err)
	}
	if !l.Issuable() {
		return wrong("layout", "%s is only for decoding; to issue IDs of its shape, give its fields as time, machine and counter, and its --epoch", p.Layout)
	}
	if p.Epoch != "" {
		if l.Epoch, err = timetext.ParseEpoch(p.Epoch); err != nil {
			return wrong("epoch", "%w", err)
		}
	}
	l.Tick, l.Unsigned = cmp.Or(p.Tick, l.Tick), p.Unsigned
	if err := l.Validate(); err != nil {
		return wrong("tick", "%w", err)
	}
	if now := time.Now(); now.Before(l.Epoch) {
		return wrong("epoch", "the clock says %s, which is before the epoch %s; correct the clock or the epoch",
			now.UTC().Format(time.RFC3339), l.Epoch.Format(time.RFC3339))
	}
	most := int(min(l.Size(layout.Thread), maxWorkers))
	if p.Workers = cmp.Or(p.Workers, most); p.Workers < 1 || p.Workers > most {
		return wrong("workers", "%d workers do not fit the layout %s, which allows 1 to %d", p.Workers, l, most)
	}
	return nil
}

func (p *plan) checkNumbers() (err error) {
	machines, shards := plainList(p.Machines), plainList(p.Shards)
	if strings.EqualFold(machines, "all") {
		machines = ""
	}
	switch size := p.layout.Size(layout.Machine); {
	case lease.LeasesShards(p.layout) && machines != "":
		return wrong("machines", "the layout %s has no machine field; list this host's shards in --shards", p.layout)
	case lease.LeasesShards(p.layout):
		if p.numbers, err = lease.ParseNumbers(shards, p.layout.Size(layout.Shard)); err != nil {
			return wrong("shards", "%w", err)
		}
		if p.numbers.Len() > maxShards {
			return wrong("shards", "%d shards are too many for one host; list at most %d", p.numbers.Len(), maxShards)
		}
	case shards != "" && p.layout.Bits(layout.Shard) > 0:
		return wrong("shards", "under the layout %s any host serves any shard; leave --shards out", p.layout)
	case shards != "":
		return wrong("shards", "the layout %s has no shard field; leave --shards out, or use a layout such as instagram", p.layout)
	case machines == "":
		p.numbers = lease.Range(0, size-1)
	default:
		if p.numbers, err = lease.ParseNumbers(machines, size); err != nil {
			return wrong("machines", "%w", err)
		}
		if p.numbers.Len() == 0 {
			return wrong("machines", "%q names no number; write a list such as 37 or 0-255", machines)
		}
	}
	return nil
}

// plainList mends a list of numbers whose dashes a word processor has replaced, or that is written as a TOML array.
func plainList(text string) string {
	return strings.Trim(strings.NewReplacer("–", "-", "−", "-", "‑", "-", `"`, "").Replace(strings.TrimSpace(text)), "[]")
}

func (p *plan) checkLimits() error {
	if p.Reservation == 0 {
		p.Reservation = max(defaultReservation, p.LeaseTTL)
	}
	for _, limit := range []struct {
		setting            string
		value, least, most time.Duration
	}{
		{"lease-ttl", p.LeaseTTL, 100 * time.Millisecond, fleet.LongestTTL},
		{"reservation", p.Reservation, 100 * time.Millisecond, fleet.LongestReservation},
		{"max-age", p.MaxAge, 0, time.Hour},
		{"max-wait", p.MaxWait, 0, time.Minute},
		{"drain-time", p.DrainTime, 0, 365 * 24 * time.Hour},
		{"clock-tolerance", p.ClockTolerance, 0, 24 * time.Hour},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return wrong(limit.setting, "%v is out of range; use %v to %v", limit.value, limit.least, limit.most)
		}
	}
	if p.MaxConnections < 1 {
		return wrong("max-connections", "%d would serve nobody; use 1 or more", p.MaxConnections)
	}
	return nil
}

func (p *plan) checkListeners() (err error) {
	if len(p.Socket) > socket.MaxPath {
		return wrong("socket", "the path has %d bytes, and a socket's may have %d; choose a shorter one", len(p.Socket), socket.MaxPath)
	}
	if p.SocketMode&^0o777 != 0 {
		return wrong("socket-mode", "%#o is not a mode; use one such as 0660", uint32(p.SocketMode))
	}
	if p.group, err = groupID(p.SocketGroup); err != nil {
		return wrong("socket-group", "%w; create the group, or give its number", err)
	}
	if p.HTTP == "" {
		if p.HTTPIDs {
			return wrong("http-ids", "there is no TCP address to issue values on; give one with --http, such as 127.0.0.1:7070")
		}
	} else if _, port, err := net.SplitHostPort(p.HTTP); err != nil || !isPort(port) {
		return wrong("http", "%q is not an address; write a host and a port, as in 127.0.0.1:7070 or :7070", p.HTTP)
	}
	if p.HTTPTokenFile != "" {
		if p.token, err = openTokenFile(p.HTTPTokenFile); err != nil {
			return wrong("http-token-file", "%w", err)
		}
	}
	return nil
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func groupID(name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	if id, err := strconv.ParseUint(name, 10, 31); err == nil {
		return int(id), nil
	}
	group, err := user.LookupGroup(name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(group.Gid)
}

func (p *plan) checkLogs() (err error) {
	if p.level, err = zapcore.ParseLevel(p.LogLevel); err != nil || p.level > zapcore.ErrorLevel {
		return wrong("log-level", "%q is not a level; use debug, info, warn or error", p.LogLevel)
	}
	if p.LogFormat != "auto" && p.LogFormat != "json" && p.LogFormat != "text" {
		return wrong("log-format", "%q is not a format; use auto, json or text", p.LogFormat)
	}
	return nil
}
