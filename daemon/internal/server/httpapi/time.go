package httpapi

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/daemon/timetext"
	"example.com/idgen/protocol"
)

// The routes here convert between IDs and times. They need neither the store nor a lease.

// lostPlus matches the offset of a time whose plus sign was not escaped, and so has become a space.
var lostPlus = regexp.MustCompile(`(\d:\d\d(?:[.,]\d+)?|T\d{4,6}) (\d\d(?::?\d\d)?)$`)

// decode answers with the object that `idgen decode --json` prints.
func (c call) decode() error {
	if len(c.QueryArgs().PeekMulti("id")) != 1 {
		return protocol.Errorf(protocol.BadRequest, "give one ID, as in ?id=259599712345088189")
	}
	l, text := c.config.Layout, strings.TrimSpace(string(c.QueryArgs().Peek("id")))
	id, err := strconv.ParseUint(text, 10, 64)
	if signed, signedErr := strconv.ParseInt(text, 10, 64); signedErr == nil && l.Unsigned {
		id, err = uint64(signed), nil // from a signed column
	}
	if err != nil {
		return protocol.Errorf(protocol.BadRequest, "id is %.80q; give a time-ordered ID in decimal digits, or use `idgen decode` for other kinds", text)
	}
	decoded, err := l.Decode(id)
	if err != nil {
		return protocol.Errorf(protocol.BadRequest, "%v", err)
	}
	answer := map[string]any{"id": strconv.FormatUint(id, 10), "time": decoded.Time}
	for name, value := range decoded.Fields {
		answer[name] = value
	}
	return writeJSON(c.RequestCtx, answer)
}

func (c call) bounds() error {
	if !c.QueryArgs().Has("from") {
		return protocol.Errorf(protocol.BadRequest, "from is missing; give a time or a span, as in ?from=2026-03-01&to=2026-03-31")
	}
	now := time.Now()
	from, to, err := c.span("from", now)
	if err == nil && c.QueryArgs().Has("to") {
		_, to, err = c.span("to", now)
	}
	if err != nil {
		return err
	}
	lowest, highest, err := c.config.Layout.Bounds(from, to)
	if err != nil {
		return protocol.Errorf(protocol.BadRequest, "%v", err)
	}
	return writeJSON(c.RequestCtx, protocol.Bounds{Lowest: lowest, Highest: highest})
}

// span returns the first and last moment of the time in a parameter.
func (c call) span(parameter string, now time.Time) (first, last time.Time, err error) {
	text := string(c.QueryArgs().Peek(parameter))
	first, last, err = timetext.ParseSpan(text, now)
	if err == nil {
		return first, last, nil
	}
	if first, last, again := timetext.ParseSpan(lostPlus.ReplaceAllString(text, "$1+$2"), now); again == nil {
		return first, last, nil
	}
	return first, last, protocol.Errorf(protocol.BadRequest, "%s: %v", parameter, err)
}
