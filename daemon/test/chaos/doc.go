// Package chaos holds the long runs of the built binary. Each does nothing without its flag.
//
//	go test ./daemon/test/chaos -v -chaos=restore
//	go test ./daemon/test/chaos -v -chaos=unwitnessed
//	go test ./daemon/test/chaos -v -chaos=aimed -loss=witness
//	go test ./daemon/test/chaos -v -chaos=short
//	go test ./daemon/test/chaos -v -chaos=full -timeout=15m
//	go test ./daemon/test/chaos -v -chaos=billion -timeout=30m
//	go test ./daemon/test/chaos -v -run Endurance -endurance=10m -timeout=15m
//
// A chaos run uses Consul, or PostgreSQL with IDGEN_TEST_STORE=postgres.
// It prints its seed, and -seed repeats its choice of faults. Their
// timing against the daemons is the machine's, so a replay is only similar.
package chaos
