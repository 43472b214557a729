//go:build race

package harness

// Race reports whether the test, and so Binary, has the race detector.
const Race = true
