package idgen

import (
	"sync/atomic"
	"time"
)

// clocks is what readings of the clocks are counted from.
var clocks = struct {
	wallOffset atomic.Int64 // 0, except in the conformance driver, which finds it by this variable's name
	origin     time.Time
}{origin: time.Now()}

// uptime reads the monotonic clock alone, at half the cost of time.Now.
func uptime() time.Duration { return time.Since(clocks.origin) }

func unixTime(t time.Time) time.Duration {
	return time.Duration(t.UnixNano() + clocks.wallOffset.Load())
}
