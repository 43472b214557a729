// Package benchmarks measures idgen against its speed and memory targets, beside
// the alternatives. docs/performance.md gives the method and the flags.
//
// Figures come from trials, which run once in every round. A row holds one
// figure to a target, usually as a ratio to another trial's in the same round.
package benchmarks
