package main

import (
	"sync/atomic"
	"time"
	_ "unsafe" // for go:linkname
)

//go:linkname readClocks example.com/idgen/clients/go.readClocks
var readClocks func() (wall, up time.Duration)

var clockOffset atomic.Int64

// shiftClock adds clockOffset to the wall clock that the client reads. Go's clock cannot be replaced from outside a process.
func shiftClock() {
	machine := readClocks
	readClocks = func() (time.Duration, time.Duration) {
		wall, up := machine()
		return wall + time.Duration(clockOffset.Load()), up
	}
}
