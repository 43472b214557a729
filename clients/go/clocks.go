package idgen

import "time"

// origin lets uptime read the monotonic clock alone, at half the cost of time.Now.
var origin = time.Now()

func uptime() time.Duration { return time.Since(origin) }

// readClocks returns Unix time and uptime. The conformance driver replaces it by name, to step the wall clock.
var readClocks = func() (wall, up time.Duration) {
	now := time.Now()
	return time.Duration(now.UnixNano()), now.Sub(origin)
}
