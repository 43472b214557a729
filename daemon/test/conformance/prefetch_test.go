package conformance

import (
	"slices"
	"time"

	"example.com/idgen/protocol"
)

var prefetchScripts = []script{
	{"asks for each ID when prefetch is off", func(s *scene) {
		s.serve(counter())
		s.do("repeat 50 next").rising(50)
		s.expectCounts(slices.Repeat([]uint32{1}, 50)...)
	}},
	{"doubles its batches when calls are frequent", func(s *scene) {
		s.reopen(forever, forever)
		s.serve(counter())
		if numbers := s.do("repeat 2047 next").rising(2047); numbers[2046] != 2047 {
			s.t.Errorf("fresh IDs were wasted: the last is %d", numbers[2046])
		}
		s.expectCounts(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
		s.do("repeat 140000 next").rising(140000)
		if most := slices.Max(s.counts()); most > protocol.MaxCount {
			s.t.Errorf("the client asked for %d IDs at once", most)
		}
	}},
	{"drops stale IDs, and asks for one when calls are rare", func(s *scene) {
		const maxAge = 30 * time.Millisecond
		s.reopen(forever, maxAge)
		s.serve(counter())
		s.do("repeat 600 next").rising(600)
		issued := uint64(0)
		for call := 1; call <= 5; call++ {
			counts := s.counts()
			if call > 3 && !slices.Equal(counts, []uint32{1}) {
				s.t.Errorf("rare call %d asked for %v, want 1", call-1, counts)
			}
			for _, count := range counts {
				issued += uint64(count)
			}
			time.Sleep(2 * maxAge)
			s.do("next").is(issued + 1)
		}
	}},
	{"makes progress when each reply takes 50 ms", func(s *scene) {
		s.reopen(forever, 10*time.Millisecond)
		s.serve(delayed(50*time.Millisecond, counter()))
		new(ledger).add(s.do("parallel 4 repeat 2 next"), 8)
	}},
	{"counts a batch's age from its arrival", func(s *scene) {
		s.patiently("a batch that was slow to arrive was not used", func(maxAge time.Duration) bool {
			s.reopen(forever, maxAge)
			s.serve(delayed(maxAge*5/4, counter()))
			s.do("repeat 3 next").rising(3)
			return slices.Equal(s.counts(), []uint32{1, 2})
		})
	}},
	{"prefetches nothing but IDs", func(s *scene) {
		s.reopen(forever, forever)
		s.serve(counter())
		s.do("repeat 3 sequence orders 1").is(1, 2, 3)
		s.do("repeat 3 shard 1 1").is(4, 5, 6)
		s.expectCounts(1, 1, 1, 1, 1, 1)
	}},
}

func delayed(delay time.Duration, handle func(request) []byte) func(request) []byte {
	return func(r request) []byte {
		time.Sleep(delay)
		return handle(r)
	}
}

func (s *scene) expectCounts(want ...uint32) {
	s.t.Helper()
	if got := s.counts(); !slices.Equal(got, want) {
		s.t.Fatalf("the client asked for %v, want %v", got, want)
	}
}
