package values

import (
	"cmp"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

const keysRoute = "/v1/keys"

func newKeys() *cobra.Command {
	return cli.Group(&cobra.Command{
		Use:   "keys",
		Short: "Create and draw from pools of short keys",
		Example: `  idgen keys create links
  idgen keys next links`,
	}, newKeysCreate(), newKeysNext(), newKeysShow())
}

func newKeysCreate() *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a pool of short keys",
		Long: `Create a pool of short keys. Creating it again with the same settings changes
nothing. Only root and the daemon's user may do this.

Keys are unique within their pool only. Give pools that share a URL space
different prefixes.`,
		Example: `  idgen keys create links --prefix p
  idgen keys create shares --prefix t --ttl 30d
  idgen keys create codes --alphabet digits --length 8 --max-length 8`,
		Args: named(1, 1),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	length := cli.AddNumber(command, "length", "", cli.Number{Value: 6, Least: 4, Most: 10}, "characters in a key after its prefix, 4 to 10")
	maxLength := cli.AddNumber(command, "max-length", "", cli.Number{Least: 4, Most: 10},
		"the length to which a full pool grows (default 8, or --length if that is more)")
	alphabet := command.Flags().String("alphabet", "base64url", "the alphabet's `name`: base64url, base62, base32 or digits")
	cli.CompleteFlag(command, "alphabet", "base64url", "base62", "base32", "digits")
	prefix := command.Flags().String("prefix", "", "`text` that starts every key")
	ttl := cli.AddDuration(command, "ttl", cli.Duration{ZeroAllowed: true}, "how long a key lives, such as 30d (default for ever)")
	quarantine := cli.AddDuration(command, "quarantine", cli.Duration{Value: 24 * time.Hour, ZeroAllowed: true},
		"how long an expired key rests before it is issued again")
	command.RunE = func(_ *cobra.Command, args []string) error {
		request := protocol.PoolSettings{
			Length: cli.Optional[int](length), MaxLength: cli.Optional[int](maxLength),
			Alphabet: *alphabet, Prefix: *prefix, TTLMS: ttl.Value.Milliseconds(),
		}
		if quarantine.Given {
			request.QuarantineMS = new(quarantine.Value.Milliseconds())
		}
		var pool protocol.Pool
		if err := r.API().Call(command.Context(), http.MethodPut, keysRoute+"/"+args[0], request, &pool); err != nil {
			return err
		}
		noteExisting(command, pool.Name, pool.Created)
		for _, warning := range pool.Warnings {
			cli.Note(command, "warning: %s", warning)
		}
		return cli.Report(command, r.JSON, pool, func(out io.Writer) { poolTable(out, pool) })
	}
	return command
}

func newKeysNext() *cobra.Command {
	command := &cobra.Command{
		Use:   "next NAME",
		Short: "Print keys from a pool",
		Long:  "Print keys from a pool. With --json, a key from a pool with a TTL comes with its expiry.",
		Example: `  idgen keys next links -n 10
  idgen keys next shares --json
  idgen keys next ranges --expand`,
		Args: named(1, 1),
	}
	printer := addValuePrinter(command)
	expand := command.Flags().Bool("expand", false, "take each key as a prefix, and print all keys one character longer")
	command.RunE = func(_ *cobra.Command, args []string) error {
		printKey := func(key idgen.Key) { printer.expiring(key.Text, key.Expires) }
		if *expand {
			var pool protocol.Pool
			if err := printer.API().Get(command.Context(), keysRoute+"/"+args[0], &pool); err != nil {
				return err
			}
			printKey = func(key idgen.Key) {
				for _, last := range pool.Characters {
					printer.expiring(key.Text+string(last), key.Expires)
				}
			}
		}
		return stream(printer, func(client *idgen.Client, count int) ([]idgen.Key, error) {
			return client.Keys(command.Context(), args[0], count)
		}, printKey)
	}
	return command
}

func newKeysShow() *cobra.Command {
	command := &cobra.Command{
		Use:     "show [NAME]",
		Aliases: []string{"list"},
		Short:   "Show one pool, or all",
		Long: `Show one pool, or all. The counts are for keys of the present length, and USED
includes the blocks that daemons hold.`,
		Example: "  idgen keys show links",
		Args:    named(0, 1),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	command.RunE = func(_ *cobra.Command, args []string) error {
		return show(r, keysRoute, args, func(all protocol.Pools) []protocol.Pool { return all.Pools }, poolTable)
	}
	return command
}

func poolTable(out io.Writer, pools ...protocol.Pool) {
	cli.Row(out, "NAME", "PREFIX", "ALPHABET", "LENGTH", "MAX-LENGTH", "TTL", "QUARANTINE", "USED", "RECOVERED", "FREE", "")
	for _, p := range pools {
		ttl, quarantine := "-", "-"
		if p.TTLMS > 0 {
			ttl, quarantine = cli.Milliseconds(p.TTLMS), cli.Milliseconds(p.QuarantineMS)
		}
		cli.Row(out, p.Name, cmp.Or(p.Prefix, "(none)"), p.Alphabet, p.Length, p.MaxLength, ttl, quarantine,
			p.Used, p.Recovered, p.Free, blockedNote(p.Blocked))
	}
}
