package backfill

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

var until = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)

func newJob(name string, share, shares uint64) Job {
	l, err := layout.Parse(name)
	if err != nil {
		panic(err)
	}
	return Job{Layout: l, Ask: func() (protocol.SetAside, error) {
		return protocol.SetAside{Machine: 6, Share: share, Shares: shares, Until: until}, nil
	}}
}

func run(job Job, column, text string) (string, error) {
	source, err := FromLines(strings.NewReader(text)), error(nil)
	if column != "" {
		source, err = FromColumn(strings.NewReader(text), column)
	}
	var out strings.Builder
	if err == nil {
		err = job.Run(source, &out)
	}
	return out.String(), err
}

func lastCell(line string) uint64 {
	id, _ := strconv.ParseUint(strings.TrimSpace(line[strings.LastIndexAny(line, ",;\t")+1:]), 10, 64)
	return id
}

func TestEachRowGetsTheFirstFreeIDOfItsTime(t *testing.T) {
	layouts := []string{"compact56", "time:41,counter:2,machine:8,thread:2", "time:41,shard:4,machine:7,counter:3", "time:50,machine:4,counter:1"}
	rapid.Check(t, func(t *rapid.T) {
		name, shares := rapid.SampledFrom(layouts).Draw(t, "layout"), rapid.Uint64Range(1, 2).Draw(t, "shares")
		size, seen := rapid.IntRange(1, 40).Draw(t, "batch"), map[uint64]bool{}
		offsets := rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(0, 3), rapid.Int64Range(-5, 200)), 1, 150).Draw(t, "ticks")
		if rapid.Bool().Draw(t, "sorted") {
			slices.Sort(offsets)
		}
		for index := range shares {
			job := newJob(name, index, shares)
			l, first := job.Layout, FirstTick(job.Layout)
			job.batchRows, job.Shard = size, l.Size(layout.Shard)-1
			var input strings.Builder
			for _, offset := range offsets {
				fmt.Fprintln(&input, l.TimeOf(first+offset).Format(time.RFC3339Nano))
			}
			output, err := run(job, "", input.String())
			lines := slices.Collect(strings.Lines(output))
			if err != nil || len(lines) != len(offsets) {
				t.Fatalf("got %d lines, %v", len(lines), err)
			}

			// The model tries one slot after another. Within a batch, earlier times go first.
			granted, _ := job.Ask()
			own, taken, order := newShare(l, job.Shard, granted), map[int64]bool{}, make([]int, len(offsets))
			for i := range order {
				order[i] = i
			}
			slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(a/size-b/size, cmp.Compare(max(offsets[a], 0), max(offsets[b], 0))) })
			for _, i := range order {
				slot := own.slotAt(first + offsets[i])
				for taken[slot] {
					slot++
				}
				id := lastCell(lines[i])
				tick := int64(l.Value(id, layout.Time))
				if id != own.id(slot) || seen[id] || tick != slot/own.width || tick < first+max(offsets[i], 0) ||
					l.Value(id, layout.Machine) != 6 || l.Value(id, layout.Shard) != job.Shard {
					t.Fatalf("row %d of share %d is %s; want the new ID %d", i, index, lines[i], own.id(slot))
				}
				if i > 0 && slices.IsSorted(offsets) && id <= lastCell(lines[i-1]) {
					t.Fatalf("row %d does not rise", i)
				}
				taken[slot], seen[id] = true, true
			}
		}
	})
}

func TestAMillionRowsOfOneDateRiseWithinEightSeconds(t *testing.T) {
	job := newJob("thread", 63, 64)
	output, err := run(job, "", strings.Repeat("2026-03-01\n", 1_000_000))
	count, last := 0, uint64(0)
	for line := range strings.Lines(output) {
		if lastCell(line) <= last {
			t.Fatalf("%s does not rise", line)
		}
		count, last = count+1, lastCell(line)
	}
	if decoded, _ := job.Layout.Decode(last); err != nil || count != 1_000_000 || decoded.Time.Format(time.DateTime) != "2026-03-01 00:00:07" {
		t.Fatalf("the last of %d rows is %+v, %v", count, decoded, err)
	}
}

func TestATableKeepsItsCells(t *testing.T) {
	const id = "42761768140849158"
	for input, want := range map[string]string{
		"note,at\n\"a, \"\"b\"\"\nc\",2026-03-01\n":    "note,at,new_id\n\"a, \"\"b\"\"\nc\",2026-03-01," + id + "\n",
		"\uFEFFAt;n\r\n2026-03-01 01:00:00+01;1,5\r\n": "At;n;new_id\n2026-03-01 01:00:00+01;1,5;" + id + "\n",
		" n | at\n---+---\n 7 | 1772323200\n(1 row)\n": "n,at,new_id\n7,1772323200," + id + "\n",
		"at\n\"Sun, 01 Mar 2026 00:00:00 GMT\"\n":      "at,new_id\n\"Sun, 01 Mar 2026 00:00:00 GMT\"," + id + "\n",
		"n,at\n": "n,at,new_id\n",

		"a,b,\"at\"\n\"\",,2026-03-01\n":         "a,b,\"at\",new_id\n\"\",,2026-03-01," + id + "\n",
		"at,a\r\n2026-03-01,\"b\r\nc\nd\r\"\r\n": "at,a,new_id\n2026-03-01,\"b\r\nc\nd\r\"," + id + "\n",
		"at,a\n2026-03-01, b\xe9,,\"\"":          "at,a,new_id\n2026-03-01, b\xe9," + id + "\n",
		"a\tb\tat\n\\N\t5\" disk\t2026-03-01\n":  "a\tb\tat\tnew_id\n\\N\t5\" disk\t2026-03-01\t" + id + "\n",
	} {
		if got, err := run(newJob("thread", 0, 64), "at", input); got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", input, got, err, want)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	for _, c := range []struct{ column, input, want string }{
		{"", "2026-02-01\n2025-12-31T23:59:59.999Z\nsoon\n2021-01-01\n2024-05-05\n", "line 4 has the earliest time, 2021-01-01T00:00:00Z, which is before the fleet's epoch, " +
			"2026-01-01T00:00:00Z; a fleet's epoch cannot change, so use a new fleet with --epoch 2020-01-01, whose IDs last until 2054"},
		{"", "1970-01-01\n", "no epoch of this layout fits"},
		{"", "2026-02-01\n\n2026-06-01\n", "line 3: 2026-06-01T00:00:00Z is in the future"},
		{"", strings.Repeat("2026-05-31T23:59:59.999Z\n", 129), "would lie in the future"},
		{"", "2026-02-01\n01/02/2026\n", `line 2: no ID can be given, since "01/02/2026" is not a time`},
		{"", "id,at\n", "name the column of the times with --column"},
		{"at", "id,at\n1,2026-02-01\n2,\n", "line 3: no ID can be given, since the row has no time"},
		{"at", "new_id,at\n", "has a column new_id already"},
		{"made", "id,at\n1,2026-02-01\n", `the choices are ["id" "at"]`},
	} {
		if output, err := run(newJob("thread", 0, 64), c.column, c.input); output != "" || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q gives %.60q, %v; want %s", c.input, output, err, c.want)
		}
	}
}
