package lease

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
)

// concurrentCommits is how many transactions are under way at once. Thousands of shards need hundreds of them.
const concurrentCommits = 16

// A pending write has been asked for by its lease, and is yet to be confirmed.
type pending struct {
	lease *kept
	write write
}

// round reads the records of the leases that are due, takes a step for each, and commits the writes that those ask for.
func (k *Keeper) round(ctx context.Context) error {
	defer k.showHeld()
	now, hurry := k.beat(), k.hurry.Swap(false)
	var due []*kept
	for _, l := range k.leases {
		if hurry {
			l.lease = l.dueNow()
		}
		if l.dueFrom <= now.Mono {
			due = append(due, l)
		}
	}
	// A beat of the pulse cuts a long round short, so the leases that have waited longest go first.
	slices.SortStableFunc(due, func(a, b *kept) int { return cmp.Compare(a.claim.deadline, b.claim.deadline) })
	found, err := k.read(ctx, due)
	if err != nil {
		return err
	}
	size := k.config.Store.MaxOps() - restore.OwnKeys
	for wave := range slices.Chunk(due, min(size, len(due)+1)*concurrentCommits) {
		if err := ctx.Err(); err != nil {
			return err // Leases whose release is never sent stay in the resume record.
		}
		var writes []pending
		s := k.situation()
		for _, l := range wave {
			writes = append(writes, k.apply(l, recordsRead{found}, s)...)
		}
		if err := k.commit(ctx, slices.Collect(slices.Chunk(writes, size))); err != nil {
			return err
		}
	}
	if k.letGo && !k.stopping {
		if err := k.config.Store.LetGo(ctx); err != nil {
			return err
		}
		k.letGo = false
		k.Hurry() // The other leases have to be held again.
	}
	return nil
}

// read fetches a new view, and the records that the leases may write. It lists all records if they have to choose, or if they
// are shards: those may be too many for one read, and a caller who asks for another's shard is told who holds it.
func (k *Keeper) read(ctx context.Context, leases []*kept) (found fleet.Machines, err error) {
	var keys []string
	all := len(leases) > 0 && LeasesShards(k.config.Layout)
	for _, l := range leases {
		switch {
		case l.claim.state != vacant:
			keys = append(keys, fleet.MachineKey(l.claim.number))
		case l.choices.Len() == 1:
			keys = append(keys, fleet.MachineKey(l.choices.At(0)))
		default:
			all = true
		}
	}
	fence := k.config.Memory.Recall().Fence
	if !all {
		if k.view, err = k.config.Guard.Read(ctx, keys...); err != nil {
			return nil, err
		}
		found = fleet.DecodeMachines(k.view.Entries)
		return found, k.config.Guard.CheckHolders(k.view, fence, found, restore.SomeRecords)
	}
	// The listing comes first. If it is from after a restore, then so is the view.
	entries, err := k.config.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return nil, err
	}
	found = fleet.DecodeMachines(entries)
	k.showHolders(found)
	if k.view, err = k.config.Guard.Read(ctx); err != nil {
		return nil, err
	}
	return found, k.config.Guard.CheckHolders(k.view, fence, found, restore.AllRecords)
}

// commit sends one transaction for each batch, all at once, and tells the leases of those that the store confirms.
func (k *Keeper) commit(ctx context.Context, batches [][]pending) error {
	indexes, errs := make([]uint64, len(batches)), make([]error, len(batches))
	senders, view := schedule.NewGroup(k.config.Scheduler), k.view
	for i, batch := range batches {
		ops := make([]store.Op, len(batch))
		for j, p := range batch {
			ops[j] = p.write.op
		}
		senders.Go("commit", func() { indexes[i], errs[i] = k.config.Guard.CommitLeases(ctx, view, ops...) })
	}
	senders.Join(context.Background()) // Each commit ends when ctx does.

	s := k.situation()
	for i, batch := range batches {
		//safeguard:confirmed-ceiling
		if errs[i] != nil {
			continue // The write may have landed, or may land later, or never. So it grants nothing.
		}
		for _, p := range batch {
			k.apply(p.lease, writeConfirmed{p.write, indexes[i]}, s)
		}
	}
	return cmp.Or(errs...)
}

// watch returns when the record of a claim may have changed, or after limit.
func (k *Keeper) watch(ctx context.Context, watched claim, limit time.Duration) {
	start := k.config.Clock.Now().Mono
	err := k.config.Store.Wait(ctx, fleet.MachineKey(watched.number), watched.index, limit)
	took := k.config.Clock.Now().Mono - start
	if ctx.Err() != nil || took >= limit-time.Millisecond {
		return
	}
	// A watch that keeps ending at once must not make the rounds spin.
	least := firstRetry
	if err != nil {
		least = time.Second
	}
	schedule.Sleep(ctx, k.config.Scheduler, least-took)
	k.hurry.Store(true)
}
