// Package benchmarks measures idgen against its speed and memory targets, beside the alternatives.
// docs/performance.md gives the outline of the method, and the flags.
//
// Figures come from trials, which run once in every round. A row holds one figure to a target, usually as a ratio to
// another trial's in the same round, so a ratio need not equal that of the two medians beside it. The verdict is on
// the median over the rounds. A trial that takes many seconds, or would disturb the others, runs once after the rounds.
//
// # Baselines
//
//   - capacity is the 8,192,000 IDs a second that the default layout has for one host. The edges of a window can put a
//     result slightly above it. No caller reaches that of the wide layout, whose row shows the cost of idgen's own path.
//   - echo is a Go server that makes one read and one write for each request. It returns one number in a reply of
//     idgen's shape, or 1,000 numbers of 8 bytes.
//   - The peer of a client's UUID, ObjectID or token is the fastest usual library for it, which its benchmark program names.
//   - Redis has no target beside it, since both it and idgen sit at the floor of the system calls.
//
// # Details of the method
//
//   - An idle daemon can still issue the unused IDs of the last 10 ms, which would inflate a rate. The warm-up uses them up.
//   - Blocks of sequences and pools grow with demand, so the first round of their trials is slower than the rest.
//   - Latency is from the write to the checked reply.
//   - IDs and sequence values must rise on each connection and never repeat in the run, as must the numbers from echo,
//     Redis and bwmarrin. Within a trial, UUIDv7 must rise, and UUIDv4 and keys must not repeat. The clients in other
//     languages check that their own IDs rise.
//   - CPU time is the scheduler's count for the whole process. Idle daemons are left alone for the whole run and read in
//     each round, so their renewals count.
//   - Allocations are the Go runtime's totals for a whole process, divided by the IDs drawn. Background work keeps them
//     just above zero; one allocation for each ID would show as 1.
//   - The daemon's share of a core beside 200 processes is taken from their 10th to their 20th second.
//
// # Why some rows miss
//
//   - Each client's lane takes 12 of a tick's 8,192 IDs whether it is used or not, so 64 busy clients can draw 90.6% of the capacity.
//   - Each of 200 processes extends its lane at least every 10 s, and each extension wakes an idle daemon.
//   - With one connection, the time is that of waking two processes in turn, which varies widely between rounds.
//   - A block takes a read and a commit, where a bare UPDATE is one statement. The read is how a daemon notices a store
//     that went back, and what another daemon has drawn.
package benchmarks
