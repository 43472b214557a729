package keys

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/issue/alphabet"
	"example.com/idgen/protocol"
)

const (
	shortest      = 4
	longest       = 10
	longestPrefix = 16
	leastSpace    = 1_000_000 // FF1 is not safe on fewer values
	secretBytes   = 32
	longestMS     = 100 * 365 * 24 * 3600 * 1000 // of a TTL or a quarantine
)

// MaxWidth is the most bytes that a key has, with its prefix.
const MaxWidth = longestPrefix + longest

var validPrefix = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9_.~-]{0,%d}$`, longestPrefix))

// New returns an unused pool with a new secret.
func New(settings protocol.PoolSettings) (*Record, error) {
	r := &Record{
		FirstLength: 6, Alphabet: cmp.Or(settings.Alphabet, "base64url"), Prefix: settings.Prefix,
		TTLMS: settings.TTLMS, Secret: make([]byte, secretBytes),
	}
	if settings.Length != nil {
		r.FirstLength = *settings.Length
	}
	if r.Length, r.MaxLength = r.FirstLength, max(8, r.FirstLength); settings.MaxLength != nil {
		r.MaxLength = *settings.MaxLength
	}
	if settings.QuarantineMS != nil {
		r.QuarantineMS = *settings.QuarantineMS
	} else if r.TTLMS != 0 {
		r.QuarantineMS = (24 * time.Hour).Milliseconds()
	}
	if r.TTLMS != 0 {
		r.HoldMS = min(max(r.TTLMS/16, 2000), time.Hour.Milliseconds())
	}
	_, _ = rand.Read(r.Secret) // it never fails
	if err := r.Validate(); err != nil {
		if refusal, ok := errors.AsType[*protocol.Error](err); ok {
			return nil, refusal
		}
		return nil, protocol.Errorf(protocol.BadRequest, "%v", err)
	}
	return r, nil
}

// Validate implements counter.Record.
func (r *Record) Validate() (err error) {
	if r.characters, err = alphabet.ForKeys(r.Alphabet); err != nil {
		return err
	}
	switch {
	case r.FirstLength < shortest || r.FirstLength > longest:
		return fmt.Errorf("the length is %d; use %d to %d", r.FirstLength, shortest, longest)
	case r.MaxLength < r.FirstLength || r.MaxLength > longest:
		return fmt.Errorf("the max-length is %d; use %d to %d", r.MaxLength, r.FirstLength, longest)
	case r.space(r.FirstLength) < leastSpace:
		return fmt.Errorf("%d characters of %s make only %d keys, too few to be unguessable; use a length that makes at least %d",
			r.FirstLength, r.Alphabet, r.space(r.FirstLength), leastSpace)
	case !validPrefix.MatchString(r.Prefix):
		return fmt.Errorf("%.80q is not a valid prefix; use up to %d letters, digits, '_', '.', '~' and '-'", r.Prefix, longestPrefix)
	case r.TTLMS < 0 || r.TTLMS > longestMS || r.QuarantineMS < 0 || r.QuarantineMS > longestMS:
		return errors.New("the ttl or the quarantine is out of range; use 0 to 100 years")
	case r.TTLMS == 0 && r.QuarantineMS != 0:
		return errors.New("a quarantine needs a ttl, since keys without one never come back; give a ttl, or leave the quarantine out")
	case len(r.Secret) != secretBytes || r.HoldMS < 0 || r.HoldMS > longestMS || (r.HoldMS == 0) != (r.TTLMS == 0):
		return errors.New("its secret or its hold is wrong")
	case r.Length < r.FirstLength || r.Length > r.MaxLength || r.Base > r.Tail || r.Tail > r.Next:
		return errors.New("its length or its tail is out of range")
	}
	if err := r.validateMarks(); err != nil {
		return err
	}
	return r.Check(math.MaxInt64)
}

// Settings implements counter.Record.
func (r *Record) Settings() string {
	return fmt.Sprintf("length %d, max-length %d, alphabet %s, prefix %q, ttl %v, quarantine %v", r.FirstLength, r.MaxLength,
		r.Alphabet, r.Prefix, time.Duration(r.TTLMS)*time.Millisecond, time.Duration(r.QuarantineMS)*time.Millisecond)
}

// CouldMeet reports whether two pools could issue the same text.
func (r *Record) CouldMeet(other *Record) bool {
	if len(r.Prefix) > len(other.Prefix) {
		return other.CouldMeet(r)
	}
	// r's keys would have to spell the rest of the longer prefix, and end at the same length. All alphabets share the digits.
	rest, ok := strings.CutPrefix(other.Prefix, r.Prefix)
	return ok && strings.Trim(rest, r.characters) == "" &&
		r.FirstLength <= len(rest)+other.MaxLength && len(rest)+other.FirstLength <= r.MaxLength
}
