package keys

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/protocol"
)

// unfit is the filter written another way, as a regular expression.
func unfit(words []string) *regexp.Regexp {
	spellings := strings.NewReplacer("a", "[a4]", "b", "[b8]", "e", "[e3]", "g", "[g69]", "i", "[il1]", "l", "[il1]", "o", "[o0]", "s", "[s5]", "t", "[t7]", "z", "[z2]")
	return regexp.MustCompile(`^[-_]|[-_]$|` + spellings.Replace(strings.Join(words, "|")))
}

func TestTheFilterLeavesOutExactlyTheUnfitKeys(t *testing.T) {
	for _, settings := range []protocol.PoolSettings{{}, {Alphabet: "base32", Prefix: "sh", Length: new(4)}, {Alphabet: "base62", Length: new(10)}} {
		plain := newPool(t, settings)
		settings.Blocklist = []string{"Zoo", "acme", "shed"}
		filtered := newPool(t, settings)
		filtered.Secret = plain.Secret
		all, _ := draw(plain, 20_000, noon)
		got, err := draw(filtered, 20_000, noon)
		pattern := unfit(slices.Concat(builtInWords, []string{"zoo", "acme", "shed"}))
		want := slices.DeleteFunc(all, func(key string) bool { return pattern.MatchString(strings.ToLower(key)) })
		if err != nil || !slices.Equal(got, want) || len(want) == 20_000 {
			t.Errorf("%s: kept %d keys of 20,000, want %d and not all: %v", filtered.Settings(), len(got), len(want), err)
		}
	}
}

func TestWhatTheFilterRulesOut(t *testing.T) {
	for key, allowed := range map[string]bool{"xSh1Tx": false, "P0RNxx": false, "xxxa55": false, "-abcde": false, "abcde_": false, "ab-c_e": true, "sh-itx": true} {
		if got := newMatcher(&Filter{Words: builtInWords}, "").allows(0, []byte(key)); got != allowed {
			t.Errorf("%s: allowed is %t", key, got)
		}
	}
	if !newMatcher(&Filter{Words: builtInWords}, "class").allows(spell("class"), []byte("-bcdef")) {
		t.Error("a word inside the prefix, or punctuation after it, rules out a key")
	}
}

func TestWhichPoolsAreFiltered(t *testing.T) {
	old, listed := newPool(t, protocol.PoolSettings{}), newPool(t, protocol.PoolSettings{Blocklist: []string{"acme"}})
	for name, c := range map[string]struct {
		settings protocol.PoolSettings
		existing *Record
		want     string
	}{
		"a new pool":                {want: "on"},
		"a pool of digits":          {settings: protocol.PoolSettings{Alphabet: "digits", Filter: new(true)}, want: "off"},
		"filter=false":              {settings: protocol.PoolSettings{Filter: new(false)}, want: "off"},
		"an old pool":               {existing: old, want: "off"},
		"a pool with a blocklist":   {existing: listed, want: listed.Filter.String()},
		"a blocklist that is empty": {settings: protocol.PoolSettings{Blocklist: []string{}}, existing: listed, want: "on"},
	} {
		r, err := build(c.settings, c.existing)
		if err != nil || r.Filter.String() != c.want || (r.Format == 2) != (c.want != "off") {
			t.Errorf("%s: got %+v and %v, want the filter %s", name, r, err, c.want)
		}
	}
}

func TestABlocklistThatLeavesFewKeysIsRefused(t *testing.T) {
	var words []string
	for _, letter := range "abcdefghijklmnopqrstuvwxyz" {
		words = append(words, "xy"+string(letter))
	}
	if _, err := New(protocol.PoolSettings{Alphabet: "base62", Prefix: "xy", Blocklist: words}); err == nil || !strings.Contains(err.Error(), "100% of the keys") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkKeys(b *testing.B) {
	for name, filtered := range map[string]bool{"plain": false, "filtered": true} {
		b.Run(name, func(b *testing.B) {
			r := newPool(b, protocol.PoolSettings{Filter: &filtered})
			count, err := r.Reserve(1000, true, noon)
			var lines []byte
			for b.Loop() {
				lines = Append(lines[:0], counter.Block{Count: count, Record: r})
			}
			if kept := bytes.Count(lines, []byte("\n")); err != nil || kept < 900 {
				b.Fatalf("kept %d keys of 1,000: %v", kept, err)
			}
		})
	}
}
