package counter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/schedule"
)

// receiptFolder holds a receipt for each number, so that they do not pile up as hosts come and go.
// Its name in the list of changes asks every daemon to write one.
const receiptFolder = "receipts/"

// receiptWait is how long AwaitDaemons waits. It leaves a command time to report within its default timeout.
const receiptWait = 3 * time.Second

// A receipt says that a daemon holds no block that the changes up to Count have ended.
type receipt struct {
	record.Header
	Member string `json:"member"`
	Count  uint64 `json:"count,string"`
}

// Validate implements record.Record.
func (r *receipt) Validate() error {
	if r.Member == "" {
		return errors.New("it names no daemon")
	}
	return nil
}

// writeReceipt writes one under a number that this daemon holds. Without any, nobody is waiting for it.
func (a *Allocator) writeReceipt(ctx context.Context, count uint64) error {
	own := a.config.Memory.Recall()
	if own.Number == nil {
		return nil
	}
	return a.inBatches(ctx, "", 1, func(int, int) error {
		view, err := a.config.Guard.Read(ctx, receiptFolder+strconv.FormatUint(*own.Number, 10), fleet.MachineKey(*own.Number))
		if err != nil || view.Refusal() != nil || fleet.DecodeMachine(view.Entries[1]).Member != own.Member {
			return err
		}
		_, err = a.config.Guard.Commit(ctx, view, view.Entries[0].Put(record.Encode(&receipt{Member: own.Member, Count: count})))
		return err
	})
}

// Daemon is another daemon of the fleet.
type Daemon struct {
	Host    string
	Number  uint64 // the lowest that it holds
	inTouch bool   // whether it has lately reached the store, and so is worth waiting for
}

// AwaitDaemons waits until every daemon that holds a number obeys all changes so far. It returns those that have not
// confirmed that within a few seconds, in order of number.
func (a *Allocator) AwaitDaemons(ctx context.Context) ([]Daemon, error) {
	missing, err := a.otherDaemons(ctx)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	asked, err := a.announceAlone(ctx, receiptFolder)
	if err != nil {
		return nil, err
	}
	deadline := a.config.Clock.Now().Mono + receiptWait
	for pause := leastRest / 2; ; pause = min(pause*3/2, 10*leastRest) {
		schedule.Sleep(ctx, a.config.Scheduler, pause)
		entries, err := a.config.Store.List(ctx, receiptFolder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			var r receipt
			//safeguard:receipts-are-recent
			if record.Decode(entry.Key, entry.Value, &r) == nil && r.Count >= asked {
				delete(missing, r.Member)
			}
		}
		left := slices.SortedFunc(maps.Values(missing), func(x, y Daemon) int { return int(x.Number) - int(y.Number) })
		if a.config.Clock.Now().Mono >= deadline || !slices.ContainsFunc(left, func(d Daemon) bool { return d.inTouch }) {
			return left, nil
		}
	}
}

// otherDaemons returns the daemons that have not stopped, and whose leases may not have ended, by member.
func (a *Allocator) otherDaemons(ctx context.Context) (map[string]Daemon, error) {
	entries, err := a.config.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return nil, err
	}
	own, terms, now := a.config.Memory.Recall().Member, a.config.Guard.Standing().Fleet.LiveTerms(), a.config.Clock.Now().Wall
	machines, others := fleet.DecodeMachines(entries), map[string]Daemon{}
	for _, number := range slices.Sorted(maps.Keys(machines)) {
		m := machines[number]
		age := now.Sub(time.UnixMilli(m.TimeMS))
		if m.Damage != nil || m.Released || m.ByOperator() || m.Member == own || !m.Held() && age > terms.For(number) {
			continue
		}
		d, seen := others[m.Member]
		if !seen {
			d = Daemon{Host: m.Host, Number: number}
		}
		d.inTouch = d.inTouch || m.Held() || age < terms.TTL
		others[m.Member] = d
	}
	return others, nil
}
