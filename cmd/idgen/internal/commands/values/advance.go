package values

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

func newSequenceAdvance() *cobra.Command {
	command := &cobra.Command{
		Use:   "advance {NAME VALUE | --file FILE}",
		Short: "Make a sequence go on above a value",
		Long: `Make a sequence go on above VALUE, as after rows were loaded from elsewhere.
It never moves a sequence back, so on a terminal it asks before it skips more
than half of what is left. Only root and the daemon's user may do this.

--file advances many at once, from lines of NAME,VALUE or NAME,SCOPE,VALUE as a
SQL client exports them. It checks them all first, and does not ask.

It waits until the other daemons have dropped the lower values that they hold,
and names those that it could not reach.`,
		Example: `  idgen sequence advance orders 5000000 --dry-run
  idgen sequence advance orders 5000000
  idgen sequence advance --file tenants.csv`,
		Args: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("file") {
				return cli.Takes(0, 0)(command, args)
			}
			return named(2, 2)(command, args)
		},
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	scope := addScope(command, "advance only this scope; without it, a family advances all its scopes")
	dryRun := command.Flags().Bool("dry-run", false, "show what would be skipped, and change nothing")
	yes := command.Flags().Bool("yes", false, "do not ask")
	file := command.Flags().String("file", "", "a `file` of names, scopes and values, or - for standard input")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 && scope.name != "" {
			return cli.Usagef("--scope does not go with --file; name the scopes in the file")
		} else if len(args) == 0 {
			return advanceFromFile(r, *file, *dryRun)
		}
		value := cli.Number{Most: math.MaxInt64}
		if err := value.Set(args[1]); err != nil {
			return cli.UsageError{Err: err}
		}
		path := sequencesRoute + "/" + args[0]
		if *dryRun || !*yes && cli.CanAsk(command) {
			before, err := beforeAdvance(r, path, scope)
			if err != nil {
				return err
			}
			after, err := advanced(before, value.Value)
			if err != nil {
				return err
			}
			skipped := before.Free - after.Free
			effect := fmt.Sprintf("This would skip %s of the %s values that %s has left.", cli.Thousands(skipped), cli.Thousands(before.Free), before.Name)
			if *dryRun {
				return cli.Report(command, r.JSON, after, func(out io.Writer) {
					fmt.Fprintln(out, effect, "Run without --dry-run to get:")
					sequenceTable(out, after)
				})
			}
			if skipped > before.Free/2 {
				if err := cli.Confirm(command, effect+" It cannot be undone. Go on?"); err != nil {
					return err
				}
			}
		}
		var sequence protocol.Sequence
		if err := r.API().Call(command.Context(), http.MethodPost, path+"/advance"+scope.query(), protocol.Advance{Value: value.Value}, &sequence); err != nil {
			return err
		}
		cli.Warn(command, sequence.Warnings...)
		return cli.Report(command, r.JSON, sequence, func(out io.Writer) { sequenceTable(out, sequence) })
	}
	return command
}

// beforeAdvance returns the sequence at path, or one of its scopes. A scope that is not in use stands where its family does.
func beforeAdvance(r *cli.Remote, path string, scope *scopeFlag) (s protocol.Sequence, err error) {
	err = r.API().Get(r.Command.Context(), path+scope.query(), &s)
	if scope.name != "" && api.Refused(err, protocol.NotFound) {
		err = r.API().Get(r.Command.Context(), path, &s)
		s.Scope, s.Scoped, s.Scopes, s.MaxScopes = scope.name, false, 0, 0
	}
	return s, err
}

// advanced returns a sequence as it would be after an advance past value.
func advanced(s protocol.Sequence, value uint64) (protocol.Sequence, error) {
	if value > s.Max {
		return s, fmt.Errorf("%d is above the max of the sequence %s, %d; check the value", value, s.Name, s.Max)
	}
	if value < s.Start {
		return s, nil
	}
	used := max(s.Used, (value-s.Start)/s.Stride+1)
	s.Used, s.Free, s.Next = used, s.Free-(used-s.Used), ""
	if s.Free > 0 {
		s.Next = strconv.FormatUint(s.Start+used*s.Stride, 10)
	}
	return s, nil
}
