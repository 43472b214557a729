// Package restore decides whether the store may be trusted, and protects the fleet when it has gone back in time.
//
// A restore, a wipe or a copy makes used numbers and counter values look free. One rule covers them all:
//
//	A store that may have lost writes grants nothing new until a daemon that was there, or an operator, vouches for it.
//
// Running daemons keep a record called the pulse beating: every few seconds one of them raises its count and dates it.
// Each use of the store starts with Guard.Read (guard.go), which reads the pulse and the fleet record too, and finds one of three things.
//
//   - The store shows less than this daemon remembers (loss.go, holders.go). That proves a loss. It raises a fence, which
//     keeps new claims off each number until any forgotten lease on it has ended. Counters have no such bound in time,
//     so the same write blocks them until `idgen recover`. The daemon then puts back the counters that it remembers.
//   - The pulse is recent, so the store is trusted. A recent lease is as good. A store that can tell whether it has been
//     restored or copied (store.History) is believed instead: if it has not, it is trusted, and if it may have been, it is silent.
//   - The pulse has fallen silent (trust.go), so there was an outage, or all daemons were stopped, or there was a restore.
//     A witness, which was running when it fell silent and misses nothing, holds a roll call: it waits long enough for any
//     daemon that knows better to raise a fence, and then starts the pulse again. Any other daemon waits for a witness.
//     If none comes, it records a doubt, which is a fence and a block that a late witness or an operator can lift.
//
// A read never writes to the store. Guard.Run (run.go) is the one loop that acts on what the reads found, and operator.go has what
// an operator can do. Every grant goes through Guard.Commit, which fails unless the pulse and the
// fleet record are still as they were read, so no restore can slip in between.
package restore
