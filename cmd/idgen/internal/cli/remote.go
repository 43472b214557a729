package cli

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/protocol"
)

const (
	// DefaultTimeout is how long most commands wait for the daemon, unless IDGEN_TIMEOUT says otherwise.
	DefaultTimeout = 5 * time.Second
	// StoreTimeout is for commands that read or write every record of the store.
	StoreTimeout = 2 * time.Minute
	// BulkTimeout is for commands that may write hundreds of thousands of records.
	BulkTimeout = 30 * time.Minute
)

// Remote holds the flags of a command that calls the daemon.
type Remote struct {
	Command *cobra.Command
	Timeout *Duration
	JSON    bool
}

// AddRemote adds --timeout and --json.
func AddRemote(command *cobra.Command, timeout time.Duration) *Remote {
	r := &Remote{Command: command, Timeout: AddTimeout(command, timeout)}
	AddJSON(command, &r.JSON)
	return r
}

// AddTimeout adds --timeout. If its default is DefaultTimeout, IDGEN_TIMEOUT can replace that.
func AddTimeout(command *cobra.Command, timeout time.Duration) *Duration {
	flag := AddDuration(command, "timeout", Duration{Value: timeout}, "how long to wait for the daemon")
	if timeout != DefaultTimeout {
		return flag
	}
	command.Flag("timeout").Usage += "; $IDGEN_TIMEOUT replaces the default"
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		if !flag.Given {
			flag.Value, err = UsualTimeout()
		}
		return err
	}
	return flag
}

// UsualTimeout returns the time in IDGEN_TIMEOUT, else DefaultTimeout.
func UsualTimeout() (time.Duration, error) {
	timeout, err := protocol.TimeoutFromEnvironment(DefaultTimeout)
	if err != nil {
		return 0, Usagef("%w", err)
	}
	return timeout, nil
}

// AddJSON adds --json.
func AddJSON(command *cobra.Command, json *bool) {
	command.Flags().BoolVar(json, "json", false, "print JSON, one object a line")
}

// API returns a client for the daemon's HTTP routes.
func (r *Remote) API() api.Client {
	return api.Client{Socket: SocketOf(r.Command), Timeout: r.Timeout.Value}
}

// Client returns a client for the binary protocol. The caller closes it.
func (r *Remote) Client() *idgen.Client {
	return &idgen.Client{Socket: SocketOf(r.Command), Timeout: r.Timeout.Value}
}

// SocketOf returns the path of the daemon's socket: from --socket, else from the environment, else the default.
func SocketOf(command *cobra.Command) string {
	return cmp.Or(command.Flag("socket").Value.String(), os.Getenv(protocol.SocketVariable), protocol.DefaultSocket)
}
