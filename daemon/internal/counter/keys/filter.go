package keys

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/idgen/daemon/internal/counter/ff1"
	"example.com/idgen/protocol"
)

// builtInWords is the list that a new pool gets. A word also rules out all longer words that contain it.
var builtInWords = strings.Fields(`anal anus arse ass bitch boob chink clit cock coon cum cunt dick dildo dyke fag fck fuck fuk
	gook jizz kike kkk nazi nigg penis piss porn pussy rape retard sex shit slut spic tits twat vagina wank whore`)

// Filter says which keys a pool passes over: those with punctuation at either end, and those that contain a word.
// The pool keeps its own copy of the built-in words, so that a release with another list issues the same keys.
type Filter struct {
	Words []string `json:"words"`
	Added []string `json:"added,omitempty"` // by the operator; in lower case and in order
}

// lookAlikes lists the characters that count as one. It is part of the stored format, like the order of an alphabet.
var lookAlikes = strings.Fields("a4 b8 c d e3 f g69 h il1 j k m n o0 p q r s5 t7 u v w x y z2")

const (
	letterBits = 5
	endingBits = protocol.ShortestWord * letterBits
)

// letterOf gives each character the number of its group of look-alikes, from 1. Punctuation has 0, which is in no word.
var letterOf = func() (letters [256]uint8) {
	for i, group := range lookAlikes {
		for _, character := range []byte(group + strings.ToUpper(group)) {
			letters[character] = uint8(i + 1)
		}
	}
	return letters
}()

// spell returns the last twelve letters of a text as one number, with the last letter in the lowest bits.
func spell(text string) (letters uint64) {
	for _, character := range []byte(text) {
		letters = letters<<letterBits | uint64(letterOf[character])
	}
	return letters
}

// A matcher is a filter in a form that is quick to apply.
type matcher struct {
	*wordSet
	prefix string
}

type wordSet struct {
	endings [1 << endingBits / 64]uint64 // a bit for the last three letters of each word; few keys get past this test
	words   []uint64                     // in order
}

// builtInSet is shared by all blocks of most pools, each of which would otherwise take 4 KB more.
var builtInSet = newWordSet(builtInWords)

func newMatcher(filter *Filter, prefix string) *matcher {
	if len(filter.Added) == 0 && slices.Equal(filter.Words, builtInWords) {
		return &matcher{builtInSet, prefix}
	}
	return &matcher{newWordSet(slices.Concat(filter.Words, filter.Added)), prefix}
}

func newWordSet(words []string) *wordSet {
	m := &wordSet{}
	for _, word := range words {
		letters := spell(word)
		ending := letters % (1 << endingBits)
		m.endings[ending/64] |= 1 << (ending % 64)
		m.words = append(m.words, letters)
	}
	slices.Sort(m.words)
	return m
}

// keep removes the keys that the filter rules out from lines of width bytes each, and returns what is left.
func (m *matcher) keep(lines []byte, width int) []byte {
	prefixLetters, kept := spell(m.prefix), 0
	for line := range slices.Chunk(lines, width) {
		if m.allows(prefixLetters, line[len(m.prefix):width-1]) {
			kept += copy(lines[kept:], line)
		}
	}
	return lines[:kept]
}

// allows judges a key, given the letters of its prefix and the rest of it. The prefix is the operator's
// choice, so it counts only as the start of a word that ends in the rest.
func (m *matcher) allows(letters uint64, rest []byte) bool {
	if letterOf[rest[len(rest)-1]] == 0 || m.prefix == "" && letterOf[rest[0]] == 0 {
		return false
	}
	for _, character := range rest {
		letters = letters<<letterBits | uint64(letterOf[character])
		ending := letters % (1 << endingBits)
		if m.endings[ending/64]&(1<<(ending%64)) != 0 && m.endsInWord(letters) {
			return false
		}
	}
	return true
}

func (m *matcher) endsInWord(letters uint64) bool {
	for length := protocol.ShortestWord; length <= protocol.LongestWord; length++ {
		if _, found := slices.BinarySearch(m.words, letters&(1<<(length*letterBits)-1)); found {
			return true
		}
	}
	return false
}

// chooseFilter returns the filter that settings ask for, or nil. What they leave open stays as it is in
// the existing pool. A new pool is filtered.
func chooseFilter(settings protocol.PoolSettings, existing *Record) (*Filter, error) {
	filtered, filter := true, Filter{Words: builtInWords}
	if existing != nil {
		filtered = existing.Filter != nil
		if filtered {
			filter = *existing.Filter
		}
	}
	if settings.Filter != nil {
		filtered = *settings.Filter
	} else if len(settings.Blocklist) > 0 {
		filtered = true
	}
	switch digits := settings.Alphabet == "digits"; {
	case len(settings.Blocklist) > 0 && digits:
		return nil, errors.New("a pool of digits is never filtered, so it takes no blocklist; leave that out")
	case len(settings.Blocklist) > 0 && !filtered:
		return nil, errors.New("a blocklist needs the filter; leave out either the blocklist or filter=false")
	case digits || !filtered:
		return nil, nil
	}
	if settings.Blocklist != nil {
		filter.Added = nil
		for _, word := range settings.Blocklist {
			filter.Added = append(filter.Added, strings.ToLower(word))
		}
		slices.Sort(filter.Added)
		filter.Added = slices.Compact(filter.Added)
	}
	return &filter, nil
}

func (f *Filter) validate() error {
	if f == nil {
		return nil
	}
	if len(f.Added) > protocol.MostWords {
		return fmt.Errorf("the blocklist has %d words; keep at most %d", len(f.Added), protocol.MostWords)
	}
	for _, word := range slices.Concat(f.Words, f.Added) {
		if !protocol.IsWord(word) {
			return fmt.Errorf("%.40q cannot be in a blocklist; use words of %d to %d ASCII letters and digits", word, protocol.ShortestWord, protocol.LongestWord)
		}
	}
	return nil
}

// String describes the part of a filter that the operator chose.
func (f *Filter) String() string {
	switch {
	case f == nil:
		return "off"
	case len(f.Added) == 0:
		return "on"
	}
	sum := sha256.Sum256([]byte(strings.Join(f.Added, " ")))
	return fmt.Sprintf("on with a blocklist of %d (checksum %x)", len(f.Added), sum[:6])
}

// checkYield refuses a blocklist that rules out most keys. Requests would then take long to find one, or find none.
func (r *Record) checkYield() error {
	if r.Filter == nil || len(r.Filter.Added) == 0 {
		return nil
	}
	const sample = 1000
	// The secret is fixed, so that the same settings always get the same answer. Longer keys have more room for a word.
	cipher, err := ff1.New(make([]byte, secretBytes), nil, len(r.characters), r.MaxLength)
	if err != nil {
		return err
	}
	lines := cipher.AppendKeys(nil, 0, sample, r.Prefix, r.characters)
	kept := bytes.Count(newMatcher(r.Filter, r.Prefix).keep(lines, len(lines)/sample), []byte("\n"))
	if kept < sample/2 {
		return fmt.Errorf("the blocklist would rule out about %d%% of the keys; take short words out of it", 100-kept*100/sample)
	}
	return nil
}
