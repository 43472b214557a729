package keys

import (
	"bytes"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
)

// A history is the states through which one name goes, and the keys that it issues on the way.
type history struct {
	*Record
	issued map[string]bool
}

func (h *history) clone(t rapid.TB) *history {
	t.Helper()
	stored, err := Kind.Decode("p", record.Encode(h.Record))
	if err != nil {
		t.Fatal(err)
	}
	return &history{stored.(*Record), maps.Clone(h.issued)}
}

// anyPool has only a million keys at first, so that two secrets soon pick the same one.
func anyPool(t *rapid.T) *Record {
	return newPool(t, protocol.PoolSettings{
		Alphabet: "digits", Prefix: rapid.SampledFrom([]string{"", "", "1", "a"}).Draw(t, "prefix"),
		Length: new(rapid.SampledFrom([]int{6, 6, 7}).Draw(t, "length")), MaxLength: new(rapid.IntRange(7, 9).Draw(t, "max")),
	})
}

// steps draws, changes the max-length and creates the pool again, and requires that no key repeats and the position never falls.
func (h *history) steps(t *rapid.T) {
	for range rapid.IntRange(0, 4).Draw(t, "steps") {
		before := h.Position()
		switch rapid.IntRange(0, 3).Draw(t, "action") {
		case 0:
			if fresh := anyPool(t); fresh.Succeed(h.Record, noon) == nil {
				fresh.Revision, h.Record = h.Revision, fresh
				h.Revise()
			}
		case 1:
			wanted := *h.Record
			wanted.MaxLength = rapid.IntRange(7, 9).Draw(t, "max")
			if h.Adjust(&wanted, noon) == nil {
				h.Revise()
			}
		default:
			drawn, _ := draw(h.Record, 1500, noon) // A pool that has no length left gives none.
			for _, key := range drawn {
				if h.issued[key] {
					t.Fatalf("%s issued %s again", h.Settings(), key)
				}
				h.issued[key] = true
			}
		}
		*h = *h.clone(t)
		if h.Position().Before(before) {
			t.Fatalf("the position fell from %+v to %+v, which daemons would take for a rollback", before, h.Position())
		}
	}
}

func TestNoChangeAndNoMergeOfHistoriesRepeatsAKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kept := &history{anyPool(t), map[string]bool{}}
		kept.steps(t)
		lost := kept.clone(t)
		kept.steps(t)
		lost.steps(t)
		merged := kept.clone(t)
		merged.Absorb(lost.Record, noon)
		maps.Copy(merged.issued, lost.issued)
		if merged.Position().Before(kept.Position()) || merged.Position().Before(lost.Position()) {
			t.Fatalf("%+v is before %+v or %+v, so a daemon would put that back for ever", merged.Position(), kept.Position(), lost.Position())
		}
		merged.steps(t)
	})
}

func TestWhereAPoolGoesOnUnderADeletedName(t *testing.T) {
	for name, c := range map[string]struct {
		settings protocol.PoolSettings
		length   int // 0 for a refusal
	}{
		"the same settings go on":            {protocol.PoolSettings{}, 6},
		"another prefix starts afresh":       {protocol.PoolSettings{Prefix: "~"}, 6},
		"shorter keys start afresh":          {protocol.PoolSettings{Length: new(5)}, 5},
		"another alphabet avoids the length": {protocol.PoolSettings{Alphabet: "base62"}, 7},
		"a ttl would bring old keys back":    {protocol.PoolSettings{TTLMS: 1000}, 7},
		"a prefix that old keys spell":       {protocol.PoolSettings{Prefix: "p", Length: new(5)}, 6},
		"no length is left":                  {protocol.PoolSettings{Alphabet: "digits", MaxLength: new(6)}, 0},
	} {
		old, fresh := newPool(t, protocol.PoolSettings{}), newPool(t, c.settings)
		old.Next = 1
		err := fresh.Succeed(old, noon)
		if (err != nil) != (c.length == 0) || err == nil && fresh.Length != c.length {
			t.Errorf("%s: got the length %d and %v, want %d", name, fresh.Length, err, c.length)
		}
	}
}

// A backup that is imported later may show that it was used after all.
func TestAnUnusedPoolThatIsCreatedAgainKeepsItsSecret(t *testing.T) {
	old, fresh := newPool(t, protocol.PoolSettings{}), newPool(t, protocol.PoolSettings{})
	if err := fresh.Succeed(old, noon); err != nil || !bytes.Equal(fresh.Secret, old.Secret) {
		t.Errorf("the secret changed: %v", err)
	}
}

// The history that was lost may have raised the max-length, and grown.
func TestAMarginBeyondTheMaxLengthIsSkippedWhenThatRises(t *testing.T) {
	r := newPool(t, protocol.PoolSettings{Alphabet: "digits", MaxLength: new(6)})
	r.Skip(1_000_200, noon)
	r.Skip(300, noon)
	err := r.Adjust(newPool(t, protocol.PoolSettings{Alphabet: "digits"}), noon)
	if at := r.Position(); err != nil || at.Length != 7 || at.Offset() != 500 {
		t.Errorf("goes on at %+v, want 500 keys into the length 7: %v", at, err)
	}
}
