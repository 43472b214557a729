// Package faults tests the built binary through one fault at a time: elections,
// restores, crashes, bad disks and bad records. It also holds it to its stated
// limits, and to the stored data of earlier releases.
package faults
