package cli

import (
	"math"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Aside holds the flags of a command that has the daemon set a machine number aside.
type Aside struct {
	Shard *Number

	command *cobra.Command
	timeout *Duration
	machine *Number
}

// AddAside adds --machine, --shard and --timeout.
func AddAside(command *cobra.Command) Aside {
	return Aside{
		command: command, timeout: AddTimeout(command, DefaultTimeout),
		machine: AddNumber(command, "machine", "", Number{Most: math.MaxInt64}, "the machine number to set aside, which nothing else may use (default a spare one)"),
		Shard:   AddNumber(command, "shard", "", Number{Most: math.MaxInt64}, "the shard of the IDs, in a layout with both shards and machines"),
	}
}

func (a Aside) api() api.Client {
	return api.Client{Socket: SocketOf(a.command), Timeout: a.timeout.Value}
}

// Layout returns the daemon's layout, if the shard fits it.
func (a Aside) Layout() (layout.Layout, error) {
	l, err := a.api().Layout(a.command.Context())
	if err == nil && a.Shard.Value >= l.Size(layout.Shard) {
		err = Usagef("--shard: the layout %s has no shard %d", l, a.Shard.Value)
	}
	return l, err
}

// Ask returns the number of a generator or, if that is empty, a backfill's share of a number.
func (a Aside) Ask(generator string) (granted protocol.SetAside, err error) {
	query := url.Values{}
	if generator != "" {
		query.Set("generator", generator)
	}
	if a.machine.Given {
		query.Set("machine", a.machine.String())
	}
	err = a.api().Call(a.command.Context(), http.MethodPost, "/v1/fleet/set-aside?"+query.Encode(), nil, &granted)
	return granted, err
}
