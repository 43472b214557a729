// Package top turns a daemon's running totals into rates by caller, and shows them.
package top

import (
	"context"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/protocol"
)

// Watcher follows one daemon, also through its restarts.
type Watcher struct {
	client api.Client
	last   protocol.Callers
	names  *names
}

// Watch reads the totals from which the first report counts.
func Watch(ctx context.Context, client api.Client) (*Watcher, error) {
	w := &Watcher{client: client, names: newNames()}
	callers, err := w.read(ctx)
	w.last = callers
	return w, err
}

// Report describes the time since the last report, or since Watch.
func (w *Watcher) Report(ctx context.Context) (Report, error) {
	var status protocol.DaemonStatus
	if err := w.client.Get(ctx, api.StatusRoute, &status); err != nil {
		return Report{}, err
	}
	callers, err := w.read(ctx)
	if err != nil {
		return Report{}, err
	}
	report := compare(w.last, callers, w.names)
	report.Status, w.last = status, callers
	return report, nil
}

func (w *Watcher) read(ctx context.Context) (protocol.Callers, error) {
	var callers protocol.Callers
	err := w.client.Get(ctx, "/v1/callers", &callers)
	if err == nil {
		w.names.learn(callers)
	}
	return callers, err
}
