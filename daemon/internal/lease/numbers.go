package lease

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Numbers is a set of machine numbers or shards.
type Numbers struct {
	ranges []numberRange // in order, neither overlapping nor touching
}

type numberRange struct{ first, last uint64 }

// Range returns the numbers from first to last.
func Range(first, last uint64) Numbers { return Numbers{[]numberRange{{first, last}}} }

// Of returns the set of the given numbers.
func Of(numbers ...uint64) Numbers {
	ranges := make([]numberRange, len(numbers))
	for i, number := range numbers {
		ranges[i] = numberRange{number, number}
	}
	return merged(ranges)
}

// ParseNumbers reads a list such as 0-99,200, of numbers below size.
func ParseNumbers(text string, size uint64) (Numbers, error) {
	var ranges []numberRange
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		firstText, lastText, isRange := strings.Cut(part, "-")
		if !isRange {
			lastText = firstText
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(firstText), 10, 64)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(lastText), 10, 64)
		if firstErr != nil || lastErr != nil || first > last {
			return Numbers{}, fmt.Errorf("%.80q is not a number or a rising range; write a list such as 37 or 0-99,200", part)
		}
		if last >= size {
			return Numbers{}, fmt.Errorf("%d does not fit the layout, which has the numbers 0 to %d", last, size-1)
		}
		ranges = append(ranges, numberRange{first, last})
	}
	return merged(ranges), nil
}

func merged(ranges []numberRange) Numbers {
	slices.SortFunc(ranges, func(a, b numberRange) int { return cmp.Compare(a.first, b.first) })
	var n Numbers
	for _, r := range ranges {
		if end := len(n.ranges) - 1; end >= 0 && r.first <= n.ranges[end].last+1 {
			n.ranges[end].last = max(n.ranges[end].last, r.last)
		} else {
			n.ranges = append(n.ranges, r)
		}
	}
	return n
}

// Len returns how many numbers there are.
func (n Numbers) Len() uint64 {
	var total uint64
	for _, r := range n.ranges {
		total += r.last - r.first + 1
	}
	return total
}

// Has reports whether number is in the set.
func (n Numbers) Has(number uint64) bool {
	i, _ := slices.BinarySearchFunc(n.ranges, number, func(r numberRange, number uint64) int { return cmp.Compare(r.last, number) })
	return i < len(n.ranges) && n.ranges[i].first <= number
}

// At returns the number at position i, which must be below Len.
func (n Numbers) At(i uint64) uint64 {
	for _, r := range n.ranges {
		if i <= r.last-r.first {
			return r.first + i
		}
		i -= r.last - r.first + 1
	}
	panic("lease: position outside the set")
}

// All yields the numbers in rising order.
func (n Numbers) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, r := range n.ranges {
			for number := r.first; number <= r.last; number++ {
				if !yield(number) {
					return
				}
			}
		}
	}
}

// String returns the form that ParseNumbers reads.
func (n Numbers) String() string {
	parts := make([]string, len(n.ranges))
	for i, r := range n.ranges {
		if parts[i] = strconv.FormatUint(r.first, 10); r.last != r.first {
			parts[i] += "-" + strconv.FormatUint(r.last, 10)
		}
	}
	return strings.Join(parts, ",")
}

// Evens returns how many of the numbers are even.
func (n Numbers) Evens() uint64 {
	var total uint64
	for _, r := range n.ranges {
		total += r.last/2 + 1 - (r.first+1)/2
	}
	return total
}

// Spare returns the even numbers in the highest eighth of the set, or in a huge set some of them. Those are the ones to set aside,
// because daemons leave them for last, and for good after a loss. That needs no stored range, so no restore can forget it.
func (n Numbers) Spare() Numbers {
	const mostSpare = 4096
	var spare []uint64
	for i := n.firstSpare(); i < n.Len() && len(spare) < mostSpare; i++ {
		if number := n.At(i); n.isSpare(number) {
			spare = append(spare, number)
		}
	}
	return Of(spare...)
}

func (n Numbers) firstSpare() uint64 { return n.Len() - n.Len()/8 }

// isSpare needs a number of the set.
func (n Numbers) isSpare(number uint64) bool {
	return number%2 == 0 && n.firstSpare() < n.Len() && number >= n.At(n.firstSpare())
}
