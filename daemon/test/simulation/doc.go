// Package simulation is a deterministic simulation of a fleet. It has only tests, so no binary can import it.
//
// Real nodes, with their real loops, run as coroutines in virtual time against a model of Consul.
// One seed decides the fleet, its load and its faults, and replays exactly:
//
//	go test ./daemon/test/simulation                         # 1,000 seeds, 100 daring ones, and the stories
//	go test ./daemon/test/simulation -run Seeds -seed 7 -v   # one seed, with its trace
//	go test ./daemon/test/simulation -run Soak -soak -v      # more seeds, and the load of 1,024 daemons
//
// Start with the scenarios in testdata, whose sentences scenarios_test.go defines. The promises are checked in ids_test.go,
// ledger_test.go, counters_test.go and settle_test.go, and those of scopes and deletes in tenants_test.go.
//
// limits_test.go holds each grant against the rule of trust, and says exactly when a repeat is excused. Where the store of
// a usual world goes back, its snapshots are old, its clocks right and its operator's margins true. A daring world has
// none of that care, and clones machines too: it shows that nothing repeats beyond what each limit allows.
package simulation
