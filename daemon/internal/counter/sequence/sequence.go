// Package sequence is the counter whose values are dense integers.
package sequence

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
)

const (
	leastBlock = 1000
	mostBlock  = math.MaxUint32
	// leastScopeBlock is small because most scopes issue few values, and each daemon that serves one takes a block of it.
	leastScopeBlock = 10

	defaultMaxScopes = 100_000
	mostScopes       = 10_000_000

	formatOfChanges = record.Format
)

// Kind describes sequences to an allocator.
var Kind = &counter.Kind{Name: "sequence", Command: "sequence", Folder: "sequences/", MostHeld: 25_000, New: func() counter.Record { return &Record{} }}

// ScopeKind describes the scopes of sequences, which are named NAME/SCOPE.
var ScopeKind = &counter.Kind{Name: "scope", Command: "sequence", Folder: "scopes/", Parent: Kind, MostHeld: 25_000, New: Kind.New}

// KindOf returns ScopeKind for a name with a scope, and Kind for any other.
func KindOf(name string) *counter.Kind {
	if strings.Contains(name, "/") {
		return ScopeKind
	}
	return Kind
}

// Record is a stored sequence, family or scope. Its position n has the value Start + n*Stride.
type Record struct {
	counter.Progress
	Start  uint64 `json:"start,string"`
	Stride uint64 `json:"stride,string"`
	Block  uint64 `json:"block,string"`
	Max    uint64 `json:"max,string"`
	Spent  uint64 `json:"spent,string,omitempty"` // values below it were used up under other settings
	Scope  bool   `json:"scope,omitempty"`        // whether this is a scope
}

// New returns an unused sequence.
func New(settings protocol.SequenceSettings) (*Record, error) {
	return (&Record{Start: 1, Stride: 1, Max: math.MaxInt64}).with(settings)
}

// with returns an unused sequence that has the given settings, and those of r where none is given.
func (r *Record) with(settings protocol.SequenceSettings) (*Record, error) {
	fresh := &Record{
		Start: *cmp.Or(settings.Start, &r.Start), Stride: *cmp.Or(settings.Stride, &r.Stride),
		Block: *cmp.Or(settings.Block, &r.Block), Max: *cmp.Or(settings.Max, &r.Max),
	}
	if scoped := *cmp.Or(settings.Scoped, new(r.Scopes != nil)); scoped {
		scopes := cmp.Or(r.Scopes, &counter.ScopeCount{Max: defaultMaxScopes})
		fresh.Format, fresh.Scopes = formatOfChanges, &counter.ScopeCount{Max: *cmp.Or(settings.MaxScopes, &scopes.Max)}
	} else if settings.MaxScopes != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "only a scoped sequence has max-scopes; leave that out, or create the sequence with --scoped")
	}
	if err := fresh.Validate(); err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "%v", err)
	}
	return fresh, nil
}

// Validate implements counter.Record.
func (r *Record) Validate() error {
	switch {
	case r.Stride < 1 || r.Stride > math.MaxUint32:
		return fmt.Errorf("the stride is %d; use 1 to %d", r.Stride, uint32(math.MaxUint32))
	case r.Block > mostBlock:
		return fmt.Errorf("the block is %d; use 1 to %d, or leave it out to size blocks by demand", r.Block, uint32(mostBlock))
	case r.Max > math.MaxInt64:
		return errors.New("the max does not fit a signed 64-bit integer; use at most 9223372036854775807")
	case r.Start > r.Max:
		return fmt.Errorf("the start %d is above the max %d; lower the one or raise the other", r.Start, r.Max)
	case r.Scopes != nil && (r.Scopes.Max < 1 || r.Scopes.Max > mostScopes):
		return fmt.Errorf("the max-scopes is %d; use 1 to %d", r.Scopes.Max, mostScopes)
	case r.Spent > math.MaxInt64+1 || r.positionOf(r.Spent) > r.Next:
		return errors.New("its spent values are out of range")
	}
	return r.Check(r.capacity())
}

func (r *Record) capacity() uint64 { return (r.Max-r.Start)/r.Stride + 1 }

func (r *Record) free() uint64 { return r.capacity() - r.Next }

// Policy implements counter.Record. Blocks shrink towards the end, so that one daemon does not sit on all that is left.
func (r *Record) Policy() counter.Policy {
	policy := counter.Policy{BlockSize: r.Block, Least: leastBlock, Most: min(mostBlock, r.free()/16), Capacity: r.capacity()}
	if r.Scope {
		policy.Least = leastScopeBlock
	}
	return policy
}

// Reserve implements counter.Record.
func (r *Record) Reserve(want uint64, _ bool, _ time.Time) (uint64, error) {
	if r.free() == 0 {
		return 0, counter.ExhaustedError(fmt.Sprintf("has reached its max, %d; raise that with `idgen sequence set`, or create another with a higher range", r.Max))
	}
	count := min(want, r.free())
	r.Next += count
	return count, nil
}

// Prepare implements counter.Record.
func (r *Record) Prepare() error { return nil }

// Left implements counter.Record.
func (r *Record) Left() uint64 { return r.free() }

// Renumber implements counter.Record. It does nothing, since each position of a sequence stands for one value.
func (r *Record) Renumber(uint64) {}

// Tidy implements counter.Record.
func (r *Record) Tidy(time.Time) bool { return false }

// Skip implements counter.Record.
func (r *Record) Skip(positions uint64, _ time.Time) {
	skipped := min(positions, r.free())
	r.Next += skipped
	r.Owe(positions - skipped)
}

// Settings implements counter.Record.
func (r *Record) Settings() string {
	block := "by demand"
	if r.Block > 0 {
		block = strconv.FormatUint(r.Block, 10)
	}
	settings := fmt.Sprintf("start %d, stride %d, block %s, max %d", r.Start, r.Stride, block, r.Max)
	if r.Scopes != nil {
		settings += fmt.Sprintf(", scoped, max-scopes %d", r.Scopes.Max)
	}
	return settings
}

// Show implements counter.Record.
func (r *Record) Show(position uint64) uint64 { return r.Start + position*r.Stride }

// Run returns the values of a block of a sequence.
func Run(block counter.Block) protocol.Run {
	r := block.Record.(*Record)
	return protocol.Run{First: r.Show(block.First), Length: uint32(block.Count), Step: uint32(r.Stride)}
}

// Advance returns the change that makes every later value of the sequence name greater than value.
func Advance(name string, value uint64) counter.Change {
	return func(current counter.Record, view restore.View) (counter.Record, error) {
		if !counter.Live(current) {
			return nil, counter.Usable(Kind, name, nil, view)
		}
		r := current.(*Record)
		if value > r.Max {
			return nil, protocol.Errorf(protocol.BadRequest, "%d is above the max of the sequence %s, %d; check the value", value, name, r.Max)
		}
		if value < r.Start || (value-r.Start)/r.Stride < r.Floor {
			return nil, nil
		}
		r.Floor = (value-r.Start)/r.Stride + 1
		r.Next = max(r.Next, r.Floor)
		return r, nil
	}
}

// Describe returns the sequence as users see it.
func (r *Record) Describe(name string, blocked bool) protocol.Sequence {
	s := protocol.Sequence{
		Start: r.Start, Stride: r.Stride, Block: r.Block, Max: r.Max,
		Used: r.Next, Free: r.free(), Blocked: blocked || r.AwaitsRecovery(),
	}
	s.Name, s.Scope, _ = strings.Cut(name, "/")
	if r.Scopes != nil {
		s.Scoped, s.Scopes, s.MaxScopes = true, r.Scopes.Count, r.Scopes.Max
	}
	if s.Free > 0 {
		s.Next = strconv.FormatUint(r.Show(r.Next), 10)
	}
	return s
}

// UsedRatio returns how much of the sequence is gone, from 0 to 1.
func (r *Record) UsedRatio() float64 { return float64(r.Next) / float64(r.capacity()) }
