// Package e2e tests the built binary from outside, against real Consul servers.
// With IDGEN_TEST_STORE=postgres, the tests that are not about Consul itself use PostgreSQL.
//
// The tests must hold on a machine that is starved of processor time. So they
// wait for conditions, and judge a call by the times just before and after it.
package e2e
