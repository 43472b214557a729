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

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/alphabet"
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
func New(settings protocol.PoolSettings) (*Record, error) { return build(settings, nil) }

// Declared returns the settings of a pool that is created or declared, where absent ones take their defaults.
func Declared(settings protocol.PoolSettings) counter.Settings {
	return func(existing counter.Record) (counter.Record, error) {
		pool, _ := existing.(*Record)
		r, err := build(settings, pool)
		if err != nil {
			return nil, err
		}
		r.Unproven = !settings.New
		return r, nil
	}
}

// Changed returns the settings of a pool that exists, with some of them changed.
func Changed(changes protocol.PoolChanges) counter.Settings {
	return func(existing counter.Record) (counter.Record, error) {
		r := existing.(*Record)
		settings := protocol.PoolSettings{
			Length: cmp.Or(changes.Length, &r.FirstLength), MaxLength: cmp.Or(changes.MaxLength, &r.MaxLength),
			Alphabet: *cmp.Or(changes.Alphabet, &r.Alphabet), Prefix: *cmp.Or(changes.Prefix, &r.Prefix),
			TTLMS: *cmp.Or(changes.TTLMS, &r.TTLMS), QuarantineMS: changes.QuarantineMS,
			Filter: changes.Filter, Blocklist: changes.Blocklist,
		}
		if settings.TTLMS == r.TTLMS {
			settings.QuarantineMS = cmp.Or(changes.QuarantineMS, &r.QuarantineMS)
		}
		return build(settings, r)
	}
}

// build is New with the defaults of the pool that exists under the name, if one does.
func build(settings protocol.PoolSettings, existing *Record) (*Record, error) {
	settings.Alphabet = strings.ToLower(settings.Alphabet)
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
	if err := r.finish(settings, existing); err != nil {
		if refusal, ok := errors.AsType[*protocol.Error](err); ok {
			return nil, refusal
		}
		return nil, protocol.Errorf(protocol.BadRequest, "%v", err)
	}
	return r, nil
}

// finish gives a new pool its filter, and checks the pool as a whole.
func (r *Record) finish(settings protocol.PoolSettings, existing *Record) (err error) {
	r.Filter, err = chooseFilter(settings, existing)
	if err != nil {
		return err
	}
	if r.Filter != nil {
		r.Format = record.Format
	}
	if err := r.Validate(); err != nil {
		return err
	}
	return r.checkYield()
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
	for _, shape := range r.Retired {
		if _, err := alphabet.ForKeys(shape.Alphabet); err != nil {
			return err
		}
	}
	if err := cmp.Or(r.validateMarks(), r.Filter.validate()); err != nil {
		return err
	}
	return r.Check(math.MaxInt64)
}

// Settings implements counter.Record.
func (r *Record) Settings() string {
	return fmt.Sprintf("length %d, max-length %d, alphabet %s, prefix %q, ttl %v, quarantine %v, filter %v", r.FirstLength, r.MaxLength,
		r.Alphabet, r.Prefix, time.Duration(r.TTLMS)*time.Millisecond, time.Duration(r.QuarantineMS)*time.Millisecond, r.Filter)
}
