//go:build !race

package rig

// Race reports whether the test, and so Binary, has the race detector.
const Race = false
