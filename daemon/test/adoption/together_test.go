package adoption

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestBackfillsTheGeneratorAndDaemonsRepeatNothing(t *testing.T) {
	t.Parallel()
	const rounds, sources = 5, 8 // three daemons, three backfills and two sessions
	each := size(2_000, 250_000)
	fleet := harness.NewFleet(t)
	var daemons [3]*harness.Daemon
	for i := range daemons {
		daemons[i] = harness.StartDaemon(t, fleet.Flags("--max-wait", "30s")...)
	}
	db := install(t, harness.SharedPostgres(t), daemons[0].Run("sql", "postgres", "--generator", "shop"))

	var ledger harness.Ledger
	var all sync.WaitGroup
	repeat := func(draw func() error) {
		all.Go(func() {
			for range rounds {
				if err := draw(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for i, d := range daemons {
		conn := d.Dial()
		repeat(func() (err error) {
			for left := each; left > 0 && err == nil; left -= 1000 {
				runs, drawErr := conn.IDs(1000)
				ledger.Add(fmt.Sprint("daemon ", i), runs...)
				err = drawErr
			}
			return err
		})
		// The rows have the times in which the others have just been issuing.
		repeat(func() error {
			var times strings.Builder
			for now, row := time.Now().UnixMilli(), 0; row < each; row++ {
				fmt.Fprintln(&times, now-int64(row%2000))
			}
			result := d.Exec(harness.Command{Args: []string{"backfill", "--timeout", "1m"}, Stdin: times.String()})
			ledger.Add(fmt.Sprint("a backfill on ", i), idsIn(result.Stdout)...)
			return result.Err()
		})
	}
	for range 2 {
		repeat(func() error {
			output, err := db.server.Query(db.url, fmt.Sprintf("INSERT INTO rows SELECT FROM generate_series(1, %d) RETURNING id", each))
			ledger.Add("the generator", idsIn(output)...)
			return err
		})
	}
	all.Wait()
	check(t, ledger.Check())
	wantEqual(t, "values", ledger.Count(), uint64(rounds*sources*each))
	t.Logf("%d values, none twice", ledger.Count())
}
