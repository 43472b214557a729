package operate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

const retryPause = 500 * time.Millisecond

func newWait() *cobra.Command {
	command := &cobra.Command{
		Use:   "wait",
		Short: "Wait until the store holds a fleet that needs no recovery",
		Long: `Wait until the daemon's store answers, holds a fleet, is trusted, and does not
await idgen recover. A deploy can run this before idgen apply.`,
		Example: `  idgen fleet wait && idgen apply counters.toml`,
		Args:    cli.Takes(0, 0),
	}
	r := &cli.Remote{Command: command, Timeout: cli.AddTimeout(command, cli.StoreTimeout)}
	command.RunE = func(*cobra.Command, []string) error {
		return retryUntil(command, time.Now().Add(r.Timeout.Value), func() error { return checkFleetSound(command.Context(), r.API()) })
	}
	return command
}

// checkFleetSound returns why the daemon's store may lack counters that the fleet has had, if it may.
func checkFleetSound(ctx context.Context, daemon api.Client) error {
	var status protocol.DaemonStatus
	switch err := daemon.Get(ctx, api.StatusRoute, &status); {
	case err != nil:
		return err
	case status.StoreError != "":
		return fmt.Errorf("the store is failing: %s", status.StoreError)
	case status.Trust != "trusted":
		return fmt.Errorf("the store is not trusted (%s); `idgen status` says what to do", status.Trust)
	case status.Blocked:
		return errors.New("the store may have lost writes, so sequences and pools await `idgen recover`")
	}
	return nil
}

// retryUntil calls attempt until it succeeds, and returns its last error at the deadline. It tells of each new error once.
func retryUntil(command *cobra.Command, deadline time.Time, attempt func() error) error {
	for told := ""; ; time.Sleep(retryPause) {
		err := attempt()
		if err == nil || time.Until(deadline) < retryPause {
			return err
		}
		if err.Error() != told {
			told = err.Error()
			cli.Note(command, "waiting: %s", told)
		}
	}
}
