package values

import (
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

func newSequenceDelete() *cobra.Command {
	command := &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a sequence, or one of its scopes",
		Long: `Delete a sequence with all its scopes, or one scope. It waits until the other
daemons have stopped serving it, and names those that it could not reach. Only
root and the daemon's user may do this.

A sequence that is created again, and a scope that is used again, go on above
all the values that they have issued.`,
		Example: `  idgen sequence delete ordres
  idgen sequence delete orders --scope acme --yes`,
		Args: named(1, 1),
	}
	r, scope, yes := cli.AddRemote(command, cli.DefaultTimeout), addScope(command, "delete only this scope"), cli.AddYes(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		return remove(r, sequencesRoute+"/"+args[0]+scope.query(), *yes, func(s protocol.Sequence) string {
			switch {
			case s.Scoped:
				return fmt.Sprintf("the sequence %s and its %s scopes", s.Name, cli.Thousands(s.Scopes))
			case s.Scope != "":
				return fmt.Sprintf("the scope %s of the sequence %s", s.Scope, s.Name)
			}
			return fmt.Sprintf("the sequence %s, of which %s values are taken", s.Name, cli.Thousands(s.Used))
		})
	}
	return command
}

func newKeysDelete() *cobra.Command {
	command := &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a pool",
		Long: `Delete a pool. It waits until the other daemons have stopped serving it, and
names those that it could not reach. Only root and the daemon's user may do this.

A pool that is created again under the name stays clear of the old keys.`,
		Example: "  idgen keys delete lnks --yes",
		Args:    named(1, 1),
	}
	r, yes := cli.AddRemote(command, cli.DefaultTimeout), cli.AddYes(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		return remove(r, keysRoute+"/"+args[0], *yes, func(p protocol.Pool) string {
			return fmt.Sprintf("the pool %s, of which %s keys are in use", p.Name, cli.Thousands(p.Used))
		})
	}
	return command
}

// remove deletes what is at path. Without yes it first asks, and names the thing as describe does.
func remove[T any](r *cli.Remote, path string, yes bool, describe func(T) string) error {
	ctx := r.Command.Context()
	if !yes {
		var present T
		if err := r.API().Get(ctx, path, &present); err != nil {
			return err
		}
		if err := cli.Confirm(r.Command, "Delete "+describe(present)+"?"); err != nil {
			return err
		}
	}
	var deleted protocol.Deleted
	if err := r.API().Call(ctx, http.MethodDelete, path, nil, &deleted); err != nil {
		return err
	}
	cli.Warn(r.Command, deleted.Warnings...)
	return cli.Report(r.Command, r.JSON, deleted, func(out io.Writer) { fmt.Fprintf(out, "Deleted the %s %s.\n", deleted.Kind, deleted.Name) })
}
