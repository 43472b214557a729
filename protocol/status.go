package protocol

import "fmt"

// Status is the outcome of a request.
type Status uint8

// The statuses.
const (
	OK          Status = 0
	BadRequest  Status = 1 // bad count, body or name
	Unsupported Status = 2 // unknown op, or one that this layout lacks
	NotFound    Status = 3 // no such sequence or pool, or a shard that this host does not serve
	NoLease     Status = 4 // no usable machine number now
	Clock       Status = 5 // the clock is behind
	Busy        Status = 6 // at capacity, or shutting down
	Store       Status = 7 // the store is needed and does not answer
	Exhausted   Status = 8 // the time field, sequence or pool is used up
	Blocked     Status = 9 // an operator must act first
)

var statuses = [...]struct {
	name string
	http int
}{
	OK:          {"OK", 200},
	BadRequest:  {"BAD_REQUEST", 400},
	Unsupported: {"UNSUPPORTED", 501},
	NotFound:    {"NOT_FOUND", 404},
	NoLease:     {"NO_LEASE", 503},
	Clock:       {"CLOCK", 503},
	Busy:        {"BUSY", 503},
	Store:       {"STORE", 503},
	Exhausted:   {"EXHAUSTED", 410},
	Blocked:     {"BLOCKED", 409},
}

// String returns the status's name, such as NO_LEASE.
func (s Status) String() string {
	if int(s) >= len(statuses) {
		return fmt.Sprintf("STATUS_%d", uint8(s))
	}
	return statuses[s].name
}

// HTTP returns the HTTP status code that stands for s.
func (s Status) HTTP() int {
	if int(s) >= len(statuses) {
		return 500
	}
	return statuses[s].http
}

// Retryable reports whether the same request may succeed later without anyone's help.
func (s Status) Retryable() bool { return s.HTTP() == 503 }

// Error is a refusal by the daemon. Its message names the cause and the remedy.
type Error struct {
	Status  Status
	Message string
}

// Errorf returns an *Error with a formatted message.
func Errorf(status Status, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Status.String() + ": " + e.Message }

// Is makes errors.Is match any *Error of the same status.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Status == e.Status
}
