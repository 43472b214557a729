package values

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/cli"
)

// batchSize bounds the memory that any count takes, and lets the slowest preset fill a batch well within the timeout.
const batchSize = 4096

// valuePrinter is what the commands that draw values share.
type valuePrinter struct {
	*cli.Remote
	count *cli.Number
	out   *bufio.Writer
}

// jsonValue is a line of --json.
type jsonValue struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// addValuePrinter adds -n, --timeout and --json.
func addValuePrinter(command *cobra.Command) *valuePrinter {
	count := cli.AddNumber(command, "count", "n", cli.Number{Value: 1, Least: 1, Most: math.MaxUint64}, "how many to print")
	return &valuePrinter{Remote: cli.AddRemote(command, cli.DefaultTimeout), count: count}
}

// stream draws the values in batches, and prints each batch before it asks for the next.
func stream[T any](p *valuePrinter, draw func(*idgen.Client, int) ([]T, error), printOne func(T)) error {
	client := p.Client()
	defer client.Close()
	p.out = bufio.NewWriterSize(p.Command.OutOrStdout(), 1<<16)
	for left := p.count.Value; left > 0; {
		values, err := draw(client, int(min(left, batchSize)))
		for _, value := range values { // print even if err is set, or a sequence's last values would be lost
			printOne(value)
		}
		if err := cmp.Or(err, p.out.Flush()); err != nil {
			return err
		}
		left -= uint64(len(values))
	}
	return nil
}

// The methods below ignore write errors, because bufio.Writer keeps the first one and Flush returns it.

func (p *valuePrinter) expiring(text string, expires time.Time) {
	if p.JSON {
		_ = cli.NewEncoder(p.out).Encode(jsonValue{ID: text, ExpiresAt: expires.UTC()})
		return
	}
	_, _ = p.out.WriteString(text)
	_ = p.out.WriteByte('\n')
}

func (p *valuePrinter) text(text string) { p.expiring(text, time.Time{}) }

func (p *valuePrinter) number(value uint64) { p.text(strconv.FormatUint(value, 10)) }

func stringOf[T fmt.Stringer](p *valuePrinter) func(T) {
	return func(value T) { p.text(value.String()) }
}
