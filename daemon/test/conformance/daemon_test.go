package conformance

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/daemon/timetext"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// live is an unconfigured client and a real daemon of its own.
type live struct {
	*driver
	daemon *harness.Daemon
	layout layout.Layout
}

// everyField lets one daemon serve every op, and any shard.
const everyField = "time:41,shard:8,machine:5,counter:10"

func TestDaemon(t *testing.T) {
	eachLanguage(t, func(t *testing.T, lang language) {
		scenario := func(name, fields, epoch string, play func(live), flags ...string) {
			t.Run(name, func(t *testing.T) {
				l, err := layout.Parse(fields)
				check(t, err)
				l.Epoch, err = timetext.ParseEpoch(epoch)
				check(t, err)
				daemon := harness.StartDaemon(t, append(flags, "--layout", fields, "--epoch", epoch)...)
				d := startDriver(t, lang, daemon.Socket)
				play(live{d, daemon, l})
				d.finish()
			})
		}
		// Epochs relative to today put IDs between 2^53 and 2^63, or above, whenever this runs.
		recent, distant := yearsAgo(1), yearsAgo(40)
		scenario("serves every op", everyField, recent, live.everyOp)
		scenario("types the daemon's refusals", "thread", recent, live.refusals)
		scenario("keeps every bit above 2^53", "thread", recent, func(l live) { l.exactAbove(1 << 53) })
		scenario("keeps every bit above 2^63", "thread", distant, func(l live) { l.exactAbove(1 << 63) }, "--unsigned")
		scenario("is shared without a duplicate", everyField, recent, live.shared)
		scenario("hides restarts under load", "time:41,machine:10,counter:4", recent, live.restarts)
		scenario("drops a reply that comes too late", "thread", recent, live.lateReply)
		scenario("is fresh after a pause", "thread", recent, live.fresh)
		if lang.forks {
			scenario("repeats nothing after a fork", everyField, recent, live.forked)
		}
	})
}

func yearsAgo(years int) string { return time.Now().AddDate(-years, 0, 0).Format(time.DateOnly) }

func (l live) createCounters() {
	l.daemon.Run("sequence", "create", "orders")
	l.daemon.Run("keys", "create", "links")
}

func (l live) timeOf(id uint64) time.Time { return timeOf(l.layout, id) }

func timeOf(l layout.Layout, id uint64) time.Time { return l.TimeOf(int64(l.Value(id, layout.Time))) }

// everyKind holds a call for one item of each kind that the daemon serves.
var everyKind = []string{"next", "take 1", "after 1", "shard 200 1", "sequence orders 1", "keys links 1"}

func (l live) everyOp() {
	l.createCounters()
	l.daemon.Run("keys", "create", "pastes", "--prefix", "p-", "--ttl", "1h")

	l.do("info").holds("\t", "ready=true", "store=local", "unsigned=false", "tick_ms=1", "max_age_ms=10",
		"layout="+everyField, fmt.Sprint("epoch_ms=", l.layout.Epoch.UnixMilli()), fmt.Sprint("machine=", *l.daemon.Status().Machine))
	last := l.do("take 100000").rising(100000)[99999]
	ahead := last + 20<<l.layout.Shift(layout.Time)
	if a := l.do("after %d", ahead); a.rising(1)[0] <= ahead {
		a.fail("a higher ID")
	}
	for _, id := range l.do("shard 200 3000").rising(3000) {
		if shard := l.layout.Value(id, layout.Shard); shard != 200 {
			l.t.Fatalf("%d is of shard %d, want 200", id, shard)
		}
	}
	l.do("sequence orders 3").is(1, 2, 3)
	l.do("sequence orders 5000").rising(5000)
	l.daemon.Run("sequence", "create", "tenants", "--scoped")
	l.do("scoped tenants acme 2").is(1, 2)
	l.do("scoped tenants globex 1").is(1)
	l.do("scoped tenants acme 1").is(3)
	l.do("scoped tenants a/b 1").refusesArgument()
	l.do("scoped tenants %s 1", strings.Repeat("s", 2000)).refusesArgument()

	for call, shape := range map[string]string{
		"keys links %d":  `[\w-]{6}@0`,
		"keys pastes %d": `p-[\w-]{6}@\d{13}`,
	} {
		const n = 9000
		a, pattern := l.do(call, n), regexp.MustCompile("^"+shape+"$")
		new(ledger).add(a, n)
		if slices.ContainsFunc(a.values(), func(value string) bool { return !pattern.MatchString(value) }) {
			a.fail("values like %s", shape)
		}
	}
	a := l.do("keys pastes 1")
	_, expiry, _ := strings.Cut(a.values()[0], "@")
	if ms, _ := strconv.ParseInt(expiry, 10, 64); (time.Until(time.UnixMilli(ms)) - time.Hour).Abs() > 2*forever {
		a.fail("an expiry in an hour")
	}
}

func (l live) refusals() {
	l.daemon.Run("sequence", "create", "short", "--max", "2")
	l.do("sequence absent 1").fails("NOT_FOUND", "absent")
	l.do("keys absent 1").fails("NOT_FOUND", "absent")
	l.do("shard 1 1").fails("UNSUPPORTED", "shard")
	l.do("sequence a..b 1").refusesArgument()
	l.do("sequence short 2").is(1, 2)
	_, err := l.daemon.Dial().Sequence("short", 1)
	exhausted, ok := errors.AsType[*protocol.Error](err)
	if !ok || !strings.Contains(exhausted.Message, "short") {
		l.t.Fatalf("a sequence past its max gave %v", err)
	}
	l.do("sequence short 1").fails("EXHAUSTED", exhausted.Message)

	anHourAhead := l.do("next").rising(1)[0] + 3600_000<<l.layout.Shift(layout.Time)
	l.patiently("an after that is an hour ahead did not give CLOCK", func(timeout time.Duration) bool {
		l.do("open %d 10", timeout.Milliseconds()).is()
		return l.do("after %d", anHourAhead).kind == "CLOCK"
	})
}

// exactAbove would notice an ID that went through a float or a signed integer.
func (l live) exactAbove(bound uint64) {
	numbers := l.do("repeat 500 next").rising(500)
	numbers = append(numbers, l.do("take 500").rising(500)...)
	numbers = append(numbers, l.do("after %d", numbers[999]).rising(1)...)
	odd := slices.IndexFunc(numbers, func(id uint64) bool { return id%2 == 1 })
	if numbers[0] < bound || odd < 0 || !slices.IsSorted(numbers) {
		l.t.Fatalf("want rising IDs from %d on, some of them odd; got %v", bound, numbers)
	}
	want, err := l.layout.Decode(numbers[odd])
	check(l.t, err)
	l.do("decode %d", want.ID).holds(" ", fmt.Sprint(want.Time.UnixMilli()), fmt.Sprint("counter=", want.Fields["counter"]),
		fmt.Sprint("thread=", want.Fields["thread"]), fmt.Sprint("machine=", *l.daemon.Status().Machine))
}

func (l live) shared() {
	l.createCounters()
	l.do("open %d 10", forever.Milliseconds()).is()
	seen, workers := ledger{}, l.lang.workers
	a := l.do("parallel %d repeat %d next", workers, 80000/workers)
	a.rising(80000)
	seen.add(a, 80000)
	for _, call := range everyKind {
		seen.add(l.do("parallel %d repeat %d %s", workers, 1000/workers, call), 1000)
	}
}

// restarts uses a layout of 16,000 IDs a second, so that the load lasts however fast the client is.
func (l live) restarts() {
	l.do("open %d 10", forever.Milliseconds()).is()
	seen, highest := ledger{}, l.do("next").rising(1)[0]
	for _, stop := range []func(){l.daemon.Kill, l.daemon.Stop} {
		l.patiently("no restart fell within the load", func(span time.Duration) bool {
			n := 40 * int(span.Milliseconds())
			l.send("parallel %d repeat %d next", l.lang.workers, n/l.lang.workers)
			time.Sleep(span)
			stop()
			stopped := time.Now()
			l.daemon.Start().WaitListening()

			a := l.answer()
			numbers := a.rising(n)
			seen.add(a, n)
			if slices.Min(numbers) <= highest {
				a.fail("IDs above %d", highest)
			}
			highest = slices.Max(numbers)
			return l.timeOf(slices.Min(numbers)).Before(stopped) && l.timeOf(highest).After(stopped)
		})
	}
}

func (l live) freeze() {
	l.daemon.Signal(syscall.SIGSTOP)
	// A signal only begins the stop. Until every thread has heard of it, one may still answer.
	harness.Eventually(l.t, "the daemon to stop", func() error {
		return unix.Waitid(unix.P_PID, l.daemon.PID(), new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
	})
}

func (l live) lateReply() {
	l.daemon.Run("sequence", "create", "low")
	l.daemon.Run("sequence", "create", "high", "--start", "1000000")
	l.patiently("no call worked after a timeout", func(timeout time.Duration) bool {
		l.do("open %d 10", timeout.Milliseconds()).is()
		if l.do("next").kind != "ok" {
			return false
		}
		l.freeze()
		l.do("sequence low 1").fails("TIMEOUT", "")
		l.daemon.Signal(syscall.SIGCONT)
		a := l.do("sequence high 1")
		if a.kind == "ok" && a.rising(1)[0] < 1000000 {
			a.fail("a value of its own sequence")
		}
		return a.kind == "ok"
	})
}

func (l live) fresh() {
	// The count stops in the middle of a batch, so that there is something stale to drop.
	l.do("repeat 5000 next").rising(5000)
	time.Sleep(time.Second)
	oldest := time.Now().Add(-11 * time.Millisecond) // max-age, and a tick
	a := l.do("next")
	if made := l.timeOf(a.rising(1)[0]); made.Before(oldest) || made.After(time.Now()) {
		a.fail("an ID from %v on, not %v", oldest.UTC(), made)
	}
}

func (l live) forked() {
	l.createCounters()
	// So long an age keeps the parent's buffer usable in every child.
	l.do("open %d %[1]d", forever.Milliseconds()).is()
	seen := ledger{}
	for _, call := range everyKind {
		seen.add(l.do("repeat 20 %s", call), 20)
		for range 8 {
			seen.add(l.do("fork repeat 20 %s", call), 20)
		}
		seen.add(l.do("repeat 20 %s", call), 20)
	}
}
