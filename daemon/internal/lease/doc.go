// Package lease claims, renews and releases machine numbers and shards.
//
// Two IDs can be equal only if they have the same number and the same tick. So each number has a record in the
// store with a ceiling: a tick that no ID of that number has reached. Three rules keep holders apart:
//
//   - A holder issues only ticks below a ceiling whose write the store has confirmed. A renewal raises the ceiling.
//   - Whoever claims a number takes the stored ceiling as its floor, and issues nothing below it.
//   - Each write checks that the record is still as it was read, and only a release lowers a ceiling.
//
// Holders therefore own disjoint spans of ticks, whatever their clocks say. The store's hold on a record is not part of
// that argument: it only tells other daemons that the number is in use. Whether the store has kept its writes is for
// package restore to say. This package only obeys the trust and the fence that it finds in each view.
//
// These words are easy to confuse:
//
//   - A lease is the daemon's need for one number out of some choices. A daemon with a machine
//     number has one lease with many choices, and a daemon with shards has many leases with one each.
//   - A claim is a lease's hold on one particular number, from its first write to its release.
//   - A reservation is how far ahead one write puts the ceiling.
//   - A Span is the ticks that a claim may issue now, and a Grant is where requests find the span of a lease.
//
// Every decision is made by step (step.go), a pure function from a lease and an event to the next lease and its actions.
// The Keeper (keeper.go) is the one loop that feeds it events and carries the actions out (act.go). So a renewal is:
// the Keeper reads the record; step answers with a write; the Keeper commits that; step answers with a span to serve.
// Requests and reports never touch the Keeper's state. They read the Board (board.go).
package lease
