// Package memlimit sizes the bounds that depend on how much memory the process may use. That amount is Go's memory
// limit, which `idgen serve` takes from its cgroup unless GOMEMLIMIT is set.
package memlimit

import (
	"math"
	"runtime/debug"
)

// Remedy is the advice for something that is too large for the limit.
const Remedy = "raise the memory limit of the container or service, or GOMEMLIMIT"

// Bytes returns the limit, which is math.MaxInt64 if there is none.
func Bytes() int64 { return debug.SetMemoryLimit(-1) }

// LargestDocument returns the size of the largest JSON document that may be read whole from a file or from the store.
// Decoding one takes about three times its size. The floor keeps a low limit, which only makes Go collect sooner,
// from shutting a daemon out of its own data.
func LargestDocument() int64 {
	const floor, withoutLimit = 64 << 20, 1 << 30
	limit := Bytes()
	if limit == math.MaxInt64 {
		return withoutLimit
	}
	return max(limit/3, floor)
}
