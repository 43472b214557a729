package harness

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/idgen/protocol"
)

func TestLedgerAgreesWithASet(t *testing.T) {
	run := rapid.Custom(func(t *rapid.T) protocol.Run {
		return protocol.Run{
			First:  rapid.Uint64Range(0, 200).Draw(t, "first"),
			Length: rapid.Uint32Range(1, 6).Draw(t, "length"),
			Step:   rapid.Uint32Range(1, 7).Draw(t, "step"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		var ledger Ledger
		set := map[uint64]bool{}
		for _, r := range rapid.SliceOfN(run, 0, 6).Draw(t, "runs") {
			ledger.Add("a", r)
			for i := range r.Length {
				set[r.At(i)] = true
			}
		}
		if err := ledger.Check(); (err == nil) != (uint64(len(set)) == ledger.Count()) {
			t.Fatalf("%d of %d values differ, yet Check says %v", len(set), ledger.Count(), err)
		}
	})
}

func TestLedgerFindsOneRepeatInHalfABillion(t *testing.T) {
	var ledger Ledger
	for tick := range uint64(500_000) {
		ledger.Add("first", protocol.Run{First: tick << 23, Length: 1024, Step: 1})
	}
	if err := ledger.Check(); err != nil || ledger.Count() != 512_000_000 {
		t.Fatalf("%d values: %v", ledger.Count(), err)
	}
	ledger.Add("second", protocol.Run{First: 1<<23 + 1023, Length: 1})
	if err := ledger.Check(); err == nil || err.Error() != "8389631 was issued twice: by first and by second" {
		t.Fatalf("got %v", err)
	}
}

func TestLedgerFindsARepeatedKey(t *testing.T) {
	var ledger Ledger
	ledger.AddKeys("first", "abc", "abd")
	if err := ledger.Check(); err != nil {
		t.Fatal(err)
	}
	ledger.AddKeys("second", "abd")
	if err := ledger.Check(); err == nil || !strings.HasPrefix(err.Error(), "abd ") {
		t.Fatalf("got %v", err)
	}
}
