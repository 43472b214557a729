// Package mutants shows that the evidence can fail. It runs the daemon without one safeguard
// at a time, and requires that the simulation, the chaos run or a named test then fails.
//
//	make mutants
//	go test ./daemon/test/mutants -v -mutants -run 'Found/floor$'
//
// In the source, a safeguard is the statement below a line such as "//safeguard:floor". A mutant names only that
// mark and a kind of change, so it survives any renaming or moving of the code. The mutants exist only as a build
// overlay, which holds them all, so that each package is built once. The variable MUTANT says which one is in effect.
package mutants
