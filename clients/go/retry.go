package idgen

import (
	"context"
	"errors"
	"time"
)

const (
	firstPause = time.Millisecond
	doublings  = 7 // of firstPause, which pass longestPause

	longestPause = 100 * time.Millisecond
)

// verdict is what a call does after a failure.
type verdict int

const (
	tryAgain verdict = iota
	fail
	giveUp // as if the deadline had passed
)

// decide is the rule for trying again. failures counts the earlier ones since the call last made progress.
func decide(err error, failures int, quick bool) (_ verdict, pause time.Duration) {
	var refusal *Error
	lost := errors.Is(err, ErrConnection)
	switch {
	case lost && failures == 0: // a connection that broke while idle says nothing about the daemon that is there now
		return tryAgain, 0
	case !lost && (!errors.As(err, &refusal) || !refusal.Status.Retryable()):
		return fail, 0
	case quick || errors.Is(err, errFailing):
		return giveUp, 0
	}
	return tryAgain, min(firstPause<<min(failures, doublings), longestPause)
}

// retry runs do, with sole use of the connection, until it is done or fails for good.
// Others get their turns in between, so a call that waits for a lease does not hold up one for INFO.
func (c *connection) retry(l limit, do step) error {
	var setback error // the latest failure that was worth a retry
	for failures := 0; l.err() == nil; {
		if !c.awaitTurn(l) {
			continue
		}
		done, err := do(l)
		c.endTurn()
		switch {
		case err == nil && done:
			return nil
		case err == nil:
			failures = 0
		case !errors.Is(err, errAbandoned):
			switch next, pause := decide(err, failures, l.quick); next {
			case fail:
				return err
			case giveUp:
				return gaveUp(socketPath(c.socket), err, context.DeadlineExceeded)
			case tryAgain:
				l.sleep(pause)
				setback = err
				failures++
			}
		}
	}
	return gaveUp(socketPath(c.socket), setback, l.err())
}
