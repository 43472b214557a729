package idgen

import (
	"errors"
	"fmt"

	"example.com/idgen/protocol"
)

// Error is a refusal by the daemon, with its status and message.
// Arguments that the client itself refuses give one too, with the status BAD_REQUEST.
type Error = protocol.Error

// Each of these matches every Error of its status under errors.Is.
var (
	ErrBadRequest  error = protocol.Errorf(protocol.BadRequest, "bad count, body or name")
	ErrUnsupported error = protocol.Errorf(protocol.Unsupported, "the daemon or its layout lacks this operation")
	ErrNotFound    error = protocol.Errorf(protocol.NotFound, "no such sequence, pool or shard here")
	ErrNoLease     error = protocol.Errorf(protocol.NoLease, "no usable machine number")
	ErrClock       error = protocol.Errorf(protocol.Clock, "the clock is behind")
	ErrBusy        error = protocol.Errorf(protocol.Busy, "at capacity, or shutting down")
	ErrStore       error = protocol.Errorf(protocol.Store, "the store does not answer")
	ErrExhausted   error = protocol.Errorf(protocol.Exhausted, "used up")
	ErrBlocked     error = protocol.Errorf(protocol.Blocked, "an operator must act first")
)

// Failures that are not the daemon's verdict, for errors.Is. A call that ran out of
// time matches context.DeadlineExceeded, and also the failure that it was retrying.
var (
	ErrConnection = errors.New("cannot reach the idgen daemon")
	ErrProtocol   = errors.New("the reply is not valid idgen protocol")
)

var errCopied = protocol.Errorf(protocol.BadRequest,
	"this idgen.Client was copied after its first use, and would repeat the original's IDs; share one *idgen.Client instead")

// errAbandoned ends a round trip that its call's limit cut short.
var errAbandoned = errors.New("abandoned")

// errFailing joins the STORE of a counter for which an earlier call has waited in vain.
var errFailing = errors.New("calls for this counter fail at once until it is served again")

// errNothingYet says that a reply has not arrived.
var errNothingYet = errors.New("nothing to read yet")

func gaveUp(path string, setback, cause error) error {
	if setback == nil {
		return fmt.Errorf("no answer from the idgen daemon at %s: %w", path, cause)
	}
	return fmt.Errorf("%w (gave up: %w)", setback, cause)
}

func dialError(path string, err error) error {
	return fmt.Errorf("%w at %s: %w", ErrConnection, path, protocol.ExplainDial(err))
}
