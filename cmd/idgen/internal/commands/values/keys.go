package values

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/declaration"
	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/protocol"
)

const keysRoute = "/v1/keys"

func newKeys() *cobra.Command {
	return cli.Group(&cobra.Command{
		Use:   "keys",
		Short: "Create and draw from pools of short keys",
		Example: `  idgen keys create links
  idgen keys next links`,
	}, newKeysCreate(), newKeysNext(), newKeysShow(), newKeysSet(), newKeysDelete())
}

func newKeysCreate() *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a pool of short keys",
		Long: `Create a pool of short keys. Creating it again with the same settings changes
nothing. Only root and the daemon's user may do this.

Keys are unique within their pool only. Give pools that share a URL space
different prefixes.

A new pool skips keys that have punctuation at either end or spell a rude word.
A pool of digits skips none.`,
		Example: `  idgen keys create links --prefix p
  idgen keys create shares --prefix t --ttl 30d
  idgen keys create codes --alphabet digits --length 8 --max-length 8`,
		Args: named(1, 1),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	flags, isNew := addPoolFlags(command), addNew(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		request, err := flags.settings()
		if err != nil {
			return err
		}
		request.New = *isNew
		var pool protocol.Pool
		if err := r.API().Call(command.Context(), http.MethodPut, keysRoute+"/"+args[0], request, &pool); err != nil {
			return err
		}
		noteExisting(command, pool.Name, pool.Created)
		cli.Warn(command, pool.Warnings...)
		return cli.Report(command, r.JSON, pool, func(out io.Writer) { poolTable(out, pool) })
	}
	return command
}

// poolFlags has a flag for each setting of a pool.
type poolFlags struct {
	command                     *cobra.Command
	length, maxLength           *cli.Number
	alphabet, prefix, blocklist *string
	ttl, quarantine             *cli.Duration
	filter                      *bool
}

func addPoolFlags(command *cobra.Command) poolFlags {
	f := poolFlags{command: command}
	f.length = cli.AddNumber(command, "length", "", cli.Number{Value: 6, Least: 4, Most: 10}, "characters in a key after its prefix, 4 to 10")
	f.maxLength = cli.AddNumber(command, "max-length", "", cli.Number{Least: 4, Most: 10},
		"the length to which a full pool grows (default 8, or --length if that is more)")
	f.alphabet = command.Flags().String("alphabet", "base64url", "the alphabet's `name`: base64url, base62, base32 or digits")
	cli.CompleteFlag(command, "alphabet", "base64url", "base62", "base32", "digits")
	f.prefix = command.Flags().String("prefix", "", "`text` that starts every key")
	f.ttl = cli.AddDuration(command, "ttl", cli.Duration{Typical: input.TypicalTTL, ZeroAllowed: true}, "how long a key lives, such as 30d (default for ever)")
	f.quarantine = cli.AddDuration(command, "quarantine", cli.Duration{Value: 24 * time.Hour, ZeroAllowed: true},
		"how long an expired key rests before it is issued again")
	f.filter = command.Flags().Bool("filter", true, "skip keys with a listed word, or with punctuation at either end")
	f.blocklist = command.Flags().String("blocklist", "", "a `file` of words to skip beside the built-in ones, one on each line")
	return f
}

// settings collects the flags, and reads the blocklist if there is one.
func (f poolFlags) settings() (protocol.PoolSettings, error) {
	settings := protocol.PoolSettings{
		Length: cli.Optional[int](f.length), MaxLength: cli.Optional[int](f.maxLength),
		Alphabet: *f.alphabet, Prefix: *f.prefix, TTLMS: f.ttl.Value.Milliseconds(),
		QuarantineMS: ifGiven(f.command, "quarantine", f.quarantine.Value.Milliseconds()), Filter: ifGiven(f.command, "filter", *f.filter),
	}
	if !f.command.Flags().Changed("blocklist") {
		return settings, nil
	}
	words, warning, err := declaration.ReadBlocklist(*f.blocklist)
	if err != nil {
		return settings, cli.UsageError{Err: err}
	}
	if warning != "" {
		cli.Warn(f.command, warning)
	}
	settings.Blocklist = words
	return settings, nil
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
		Example: `  idgen keys show links
  idgen keys show --prefix eu- --limit 50`,
		Args: named(0, 1),
	}
	r, page := cli.AddRemote(command, cli.DefaultTimeout), addPageFlags(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 {
			return showOne(r, keysRoute+"/"+args[0], page, poolTable)
		}
		return showPage(r, keysRoute, page, func(list protocol.Pools) ([]protocol.Pool, string) { return list.Pools, list.NextAfter }, poolTable)
	}
	return command
}

func poolTable(out io.Writer, pools ...protocol.Pool) {
	cli.Row(out, "NAME", "PREFIX", "ALPHABET", "LENGTH", "MAX-LENGTH", "TTL", "QUARANTINE", "USED", "RECOVERED", "FREE", "FILTER", "")
	for _, p := range pools {
		ttl, quarantine := "-", "-"
		if p.TTLMS > 0 {
			ttl, quarantine = cli.Milliseconds(p.TTLMS), cli.Milliseconds(p.QuarantineMS)
		}
		filter := "off"
		if p.AddedWords > 0 {
			filter = fmt.Sprintf("on+%d", p.AddedWords)
		} else if p.Filter {
			filter = "on"
		}
		cli.Row(out, p.Name, cmp.Or(p.Prefix, "(none)"), p.Alphabet, p.Length, p.MaxLength, ttl, quarantine,
			p.Used, p.Recovered, p.Free, filter, blockedNote(p.Blocked))
	}
}
