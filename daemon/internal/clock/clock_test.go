package clock

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

type machine struct {
	wall time.Time
	mono time.Duration
}

func (m *machine) read() (time.Time, time.Duration) { return m.wall, m.mono }
func (m *machine) pass(d time.Duration)             { m.wall, m.mono = m.wall.Add(d), m.mono+d }
func (m *machine) step(d time.Duration)             { m.wall = m.wall.Add(d) }

func start(tolerance time.Duration) (*machine, *Clock) {
	m := &machine{wall: time.Unix(1_800_000_000, 0)}
	c := New(m.read, tolerance)
	c.Now()
	return m, c
}

func TestHowFarTheWallClockIsBehind(t *testing.T) {
	const s = time.Second
	type moment struct{ pass, behind time.Duration }
	for name, test := range map[string]struct {
		tolerance, step time.Duration
		then            []moment
	}{
		"a small step back is absorbed at half speed": {10 * s, -3 * s, []moment{{0, 3 * s}, {2 * s, 2 * s}, {s, 3 * s / 2}, {s, s}, {2 * s, 0}}},
		"after a large one the time stands still":     {10 * s, -60 * s, []moment{{0, 60 * s}, {40 * s, 20 * s}, {10 * s, 10 * s}, {4 * s, 8 * s}}},
		"tolerance 0 waits for the last time used":    {0, -3 * s, []moment{{0, 3 * s}, {2 * s, s}, {s, 0}, {s, 0}}},
		"a step forward is followed":                  {10 * s, time.Hour, []moment{{0, 0}, {s, 0}}},
	} {
		m, c := start(test.tolerance)
		m.step(test.step)
		for i, moment := range test.then {
			m.pass(moment.pass)
			if got := c.Now().Behind(); got != moment.behind {
				t.Errorf("%s: at moment %d it is %v behind, want %v", name, i, got, moment.behind)
			}
		}
	}
}

func TestTimeNeverGoesBackAndNeverGainsOnTheWallClock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, c := start(time.Duration(rapid.IntRange(0, 10).Draw(t, "tolerance")) * time.Second)
		before := c.Now()
		for range 50 {
			step := time.Duration(rapid.OneOf(rapid.Just(0), rapid.IntRange(-20_000, 20_000)).Draw(t, "step")) * time.Millisecond
			m.step(step)
			m.pass(time.Duration(rapid.IntRange(0, 3_000_000).Draw(t, "pass")) * time.Microsecond)
			now := c.Now()
			if now.Time.Before(before.Time) || now.Behind() < 0 || now.Behind() > max(before.Behind()-step, 0) {
				t.Fatalf("after a step of %v it went from %+v to %+v", step, before, now)
			}
			if got := StepBetween(before, now); got != step {
				t.Fatalf("a step of %v was measured as %v", step, got)
			}
			before = now
		}
	})
}

func TestOnlyAStepForwardOfASecondIsAJump(t *testing.T) {
	wall, mono := time.Unix(1000, 0), time.Duration(0)
	c := New(func() (time.Time, time.Duration) { return wall, mono }, time.Minute)
	for i, step := range []struct {
		by    time.Duration
		jumps uint64
	}{{0, 0}, {999 * time.Millisecond, 0}, {999 * time.Millisecond, 0}, {-5 * time.Second, 0}, {time.Second, 1}, {0, 1}, {time.Hour, 2}} {
		wall, mono = wall.Add(time.Second+step.by), mono+time.Second
		if got := c.Now().Jumps; got != step.jumps {
			t.Errorf("after step %d, of %v, there were %d jumps, not %d", i, step.by, got, step.jumps)
		}
	}
}
