package keys

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/idgen/protocol"
)

// live takes some blocks from r over some time. It returns how many positions it took, and when it ended.
func live(t *rapid.T, r *Record, now time.Time) (taken uint64, end time.Time) {
	for range rapid.IntRange(0, 8).Draw(t, "blocks") {
		now = now.Add(time.Duration(rapid.IntRange(0, 50).Draw(t, "minutes")) * time.Minute)
		count, _ := r.Reserve(rapid.Uint64Range(1, 9).Draw(t, "size")*100_000, true, now)
		taken += count
	}
	return taken, now
}

// forked returns two copies of an expiring pool that has been in use.
func forked(t *rapid.T) (a, b *Record, now time.Time) {
	a = newPool(t, protocol.PoolSettings{
		Alphabet: "digits", MaxLength: new(rapid.IntRange(6, 8).Draw(t, "max-length")), TTLMS: time.Hour.Milliseconds(), QuarantineMS: new(int64(0)),
	})
	_, now = live(t, a, noon)
	b = new(*a)
	b.Marks = append([]Mark(nil), a.Marks...)
	return a, b, now
}

// wantCovered fails unless r holds back, at every later time, each key that other still has out.
func wantCovered(t *rapid.T, r, other *Record, now time.Time) {
	if err := r.Validate(); err != nil || r.Length < other.Length {
		t.Fatalf("%+v is invalid or shorter than %+v: %v", r, other, err)
	}
	for later := now; r.Length == other.Length && later.Sub(now) < 2*time.Hour; later = later.Add(time.Minute) {
		r.Tidy(later)
		other.Tidy(later)
		if other.Tail == other.Next || r.free() == 0 {
			continue
		}
		// The positions that r may take lie clear of those that are out, in this lap and in the next.
		if r.Next-r.Base < other.Next-other.Base || r.Tail-r.Base > other.Tail-other.Base {
			t.Fatalf("at %v, %+v offers keys that %+v has out", later, r, other)
		}
	}
}

func TestASkipCoversAnyHistoryThatTookNoMore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		restored, forgotten, now := forked(t)
		taken, now := live(t, forgotten, now)
		restored.Skip(taken, now)
		if restored.Length == restored.MaxLength && taken > restored.space(restored.Length) && restored.free() == 0 {
			return // It has skipped a whole lap, so every key rests.
		}
		wantCovered(t, restored, forgotten, now)
	})
}

func TestAbsorbKeepsWhatEitherHistoryHasOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		further, behind, start := forked(t)
		_, now := live(t, further, start)
		live(t, behind, start)
		if further.Position().Before(behind.Position()) {
			further, behind = behind, further
		}
		merged := new(*further)
		merged.Absorb(behind, now)
		if got, want := merged.Position(), further.Position(); got.Before(want) || want.Before(got) || merged.Next < behind.Next {
			t.Fatalf("%+v and %+v gave %+v", further, behind, merged)
		}
		wantCovered(t, new(*merged), behind, now)
		wantCovered(t, merged, further, now)
	})
}

func TestAPoolThatAwaitsRecoveryIsNotTidied(t *testing.T) {
	r := newPool(t, protocol.PoolSettings{TTLMS: 1000})
	r.Skip(10, noon)
	for _, blocked := range []bool{true, false} {
		r.NeedsRecovery = blocked
		if r.Tidy(noon.AddDate(1, 0, 0)) == blocked {
			t.Errorf("blocked: %t, and the tail is at %d", blocked, r.Tail)
		}
	}
}
