// Package simulation is a deterministic simulation of a fleet. It has only tests, so no binary can import it.
//
// Real nodes, with their real loops, run as coroutines in virtual time against a model of Consul.
// One seed decides the fleet, its load and its faults, and replays exactly:
//
//	go test ./daemon/test/simulation                         # 2,000 seeds and the scenarios
//	go test ./daemon/test/simulation -run Seeds -seed 7 -v   # one seed, with its trace
//	go test ./daemon/test/simulation -run Soak -soak -v      # more seeds, and the load of 1,024 daemons
//
// Start with scenarios_test.go. The promises are checked in ids_test.go, ledger_test.go, counters_test.go and
// settle_test.go, and those of scopes and deletes in tenants_test.go.
// limits_test.go says exactly when a store that went back excuses a repeat.
package simulation
