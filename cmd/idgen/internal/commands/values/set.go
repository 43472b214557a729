package values

import (
	"io"
	"net/http"
	"reflect"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

func newSequenceSet() *cobra.Command {
	command := &cobra.Command{
		Use:   "set NAME",
		Short: "Change the settings of a sequence",
		Long: `Change the block, max or max-scopes of a sequence. It waits until the other
daemons have dropped the values that they hold, and names those that it could
not reach. Only root and the daemon's user may do this.

The start and the stride cannot change, since they say which values belong to
the sequence. Nor can a sequence gain or lose scopes.`,
		Example: `  idgen sequence set invoices --block 1
  idgen sequence set orders --max 4294967295`,
		Args: named(1, 1),
	}
	r, settings := cli.AddRemote(command, cli.DefaultTimeout), addSequenceFlags(command, 0)
	forSet(command, map[string]string{
		"block": "values that a daemon takes at once; 1 keeps strict order across the fleet, and 0 sizes blocks by demand",
		"max":   "the highest value", "max-scopes": "how many scopes may be in use",
	}, "start", "stride", "scoped")
	command.RunE = func(_ *cobra.Command, args []string) error {
		changes := settings()
		if changes == (protocol.SequenceSettings{}) {
			return cli.Usagef("say what to change: --block, --max or --max-scopes")
		}
		var sequence protocol.Sequence
		if err := r.API().Call(command.Context(), http.MethodPatch, sequencesRoute+"/"+args[0], changes, &sequence); err != nil {
			return err
		}
		cli.Warn(command, sequence.Warnings...)
		return cli.Report(command, r.JSON, sequence, func(out io.Writer) { sequenceTable(out, sequence) })
	}
	return command
}

func newKeysSet() *cobra.Command {
	command := &cobra.Command{
		Use:   "set NAME",
		Short: "Change the settings of a pool",
		Long: `Change the max-length, filter or blocklist of a pool. It waits until the other
daemons follow, and names those that it could not reach. Only root and the
daemon's user may do this.

The length, alphabet and prefix cannot change, since they decide which keys have
been issued. Nor can the ttl and the quarantine, on which keys that are out rely.`,
		Example: `  idgen keys set links --max-length 10
  idgen keys set links --blocklist words.txt`,
		Args: named(1, 1),
	}
	r, flags := cli.AddRemote(command, cli.DefaultTimeout), addPoolFlags(command)
	forSet(command, map[string]string{
		"max-length": "the length to which a full pool grows",
		"filter":     "skip keys with a listed word, or with punctuation at either end",
		"blocklist":  "a `file` of words to skip beside the built-in ones; it replaces the last one",
	}, "length", "alphabet", "prefix", "ttl", "quarantine")
	command.RunE = func(_ *cobra.Command, args []string) error {
		s, err := flags.settings()
		if err != nil {
			return err
		}
		changes := protocol.PoolChanges{
			MaxLength: s.MaxLength, Filter: s.Filter, Blocklist: s.Blocklist, Length: s.Length, QuarantineMS: s.QuarantineMS,
			Alphabet: ifGiven(command, "alphabet", s.Alphabet), Prefix: ifGiven(command, "prefix", s.Prefix), TTLMS: ifGiven(command, "ttl", s.TTLMS),
		}
		if reflect.ValueOf(changes).IsZero() {
			return cli.Usagef("say what to change: --max-length, --filter or --blocklist")
		}
		var pool protocol.Pool
		if err := r.API().Call(command.Context(), http.MethodPatch, keysRoute+"/"+args[0], changes, &pool); err != nil {
			return err
		}
		cli.Warn(command, pool.Warnings...)
		return cli.Report(command, r.JSON, pool, func(out io.Writer) { poolTable(out, pool) })
	}
	return command
}

// forSet suits the flags of create to set, where none has a default. The fixed ones
// are hidden but still accepted, so that the daemon can say why they cannot change.
func forSet(command *cobra.Command, usages map[string]string, fixed ...string) {
	for name, usage := range usages {
		flag := command.Flags().Lookup(name)
		flag.Usage = usage
		if flag.Value.Type() == "bool" {
			flag.DefValue = "false" // The help then shows none.
		}
	}
	for _, name := range fixed {
		command.Flags().Lookup(name).Hidden = true
	}
}
