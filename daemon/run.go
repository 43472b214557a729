//go:build unix

package daemon

import (
	"cmp"
	"context"
	crand "crypto/rand"
	"errors"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/migrate"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/server/httpapi"
	"example.com/idgen/daemon/internal/server/metrics"
	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

const (
	// drainLimit is how long a stop waits for keep-alive HTTP callers to come back and be told to reconnect.
	drainLimit = 5 * time.Second
	// finishLimit is how long it then waits for the requests that are under way.
	finishLimit = 300 * time.Millisecond
)

// daemon is the running parts.
type daemon struct {
	*plan
	logs    *logs
	log     *zap.Logger
	socket  *socketFile
	tokens  tokenFiles
	node    *node.Node
	service *service.Service
}

// Run serves until ctx ends, and then gives its numbers back. It logs to standard error, reloads
// on SIGHUP, and speaks systemd's protocols if they are offered. Wrong settings give a *ConfigError.
func Run(ctx context.Context, config Config) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	p, err := config.plan()
	if err != nil {
		return err
	}
	folder, err := openFolder(p.StateDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := migrate.Folder(folder); err != nil {
		return err
	}
	if err := p.checkLifetime(); err != nil && !folder.Joined() {
		return err
	}
	if err := restore.CheckRememberedLayout(folder.Fleet(p.shared.fleet), p.layout); err != nil {
		return asConfigError(err)
	}
	records, err := p.openStore(folder)
	if err != nil {
		return asConfigError(err)
	}
	defer records.Close()
	listening, err := p.listen(folder.Path())
	if err != nil {
		return err
	}
	// The socket may lie in the state folder, whose disk may hang.
	stopListening := sync.OnceFunc(func() { _ = withinDiskLimit(func() error { listening.close(); return nil }) })
	defer stopListening()
	past, err := folder.Begin(p.shared.fleet)
	if err != nil {
		return asConfigError(err)
	}

	logs := openLogs(p.LogFormat, p.level)
	defer logs.close()
	d := &daemon{plan: p, logs: logs, log: logs.logger, socket: newSocketFile(listening[0]), tokens: p.tokenFiles()}
	d.logStart(listening, folder, past)
	resumeRecord, closeRecord := p.openResumeRecord(folder, past)
	if err := resumeRecord.Lasting(); err != nil {
		d.log.Warn("a restart will not be able to resume this daemon's lease", zap.Error(err))
	}
	d.assemble(records, folder, past, resumeRecord)
	defer func() {
		// A witness in the middle of a roll call leaves that to the next process, which could not vouch for the store otherwise.
		closeRecord(resumeRecord.HasOffer() || d.node.Guard.Standing().Trust == restore.RollCall)
	}()
	api := d.newAPI(folder)
	server := socket.NewServer(d.service, api, d.MaxConnections, d.log)
	for _, listener := range listening {
		server.Serve(listener)
	}
	fatal := make(chan error, 2) // The node and the watch on the folder may each send one.
	d.node.Start(func(err error) { fatal <- err })
	var monitoring sync.WaitGroup
	work, stopMonitoring := context.WithCancel(context.Background())
	monitoring.Go(func() { d.monitor(work, hangups, listening.socketPath()) })
	monitoring.Go(func() { d.watchFolder(work, folder, fatal) })
	monitoring.Go(func() { d.socket.keep(work, d.log) })
	monitoring.Go(func() { d.tokens.follow(work) })
	monitoring.Go(func() { d.service.Surveyor.KeepRecent(work) })
	monitoring.Go(func() { d.service.KeepAside(work) })
	if os.Getenv("NOTIFY_SOCKET") == "" {
		greet(listening.socketPath())
	}

	select {
	case <-ctx.Done():
	case err = <-fatal:
	}

	notify(systemd.SdNotifyStopping)
	if drained := api.Drain(); err == nil {
		// Everyone is served meanwhile, since the next daemon cannot start before this one has ended.
		select {
		case <-drained:
		case <-time.After(drainLimit):
			d.log.Info("closing the HTTP connections that have not been used since the stop began")
		case err = <-fatal:
		}
	}
	// Callers are sent away first, so that they redial and find the next daemon, not one without a lease.
	d.service.Stop()
	stopListening()
	server.Shutdown(finishLimit)
	stopMonitoring()
	_ = withinDiskLimit(func() error {
		monitoring.Wait()
		return nil
	})
	d.release(folder, err == nil)
	return asConfigError(err)
}

func openFolder(path string) (_ *state.Folder, err error) {
	if path == "" {
		if path, err = state.DefaultPath(); err != nil {
			return nil, wrong("state-dir", "%w", err)
		}
	}
	return state.Open(path)
}

// asConfigError marks the faults that were found only on contact with the store or the state folder.
func asConfigError(err error) error {
	if mismatch, ok := errors.AsType[*restore.MismatchError](err); ok {
		return &ConfigError{Setting: mismatch.Setting, Err: err}
	}
	switch {
	case errors.Is(err, store.ErrBadTTL):
		return wrong("lease-ttl", "%w; use a TTL in that range", err)
	case errors.Is(err, state.ErrOtherStore):
		return &ConfigError{Setting: "state-dir", Err: err}
	}
	return err
}

func (d *daemon) assemble(records store.Store, folder *state.Folder, past state.Past, resumeRecord *resume.Record) {
	host, _ := os.Hostname()
	release, _ := buildVersion()
	core := node.Config{
		Store: records, Address: d.shared.address, Clock: clock.New(clock.System(), d.ClockTolerance), Scheduler: schedule.System{}, Log: d.log,
		Resume: resumeRecord, Past: past, Save: func(update memory.Update) error { return folder.Remember(d.shared.fleet, update) },
		Layout: d.layout, Numbers: d.numbers, TTL: d.LeaseTTL, Reservation: d.Reservation, Embedded: d.isEmbedded(), Host: host, Version: release, Identity: crand.Text(),
		IDs:        ids.Config{Workers: d.Workers, MaxAge: d.MaxAge, MaxWait: d.MaxWait, Spread: d.Spread, Seed: rand.Uint64()},
		AfterAudit: func() { d.service.ReviewFullness() },
	}
	d.node = node.New(core)
	d.service = service.New(service.Config{
		Node: d.node, Store: records, Clock: core.Clock, Layout: d.layout, IDs: core.IDs, Log: d.log, DrainTime: d.DrainTime, Version: Version(), StoreName: d.Store, StoreAddress: d.shared.shown,
		Describers: []func(*protocol.DaemonStatus){d.socket.describe, d.tokens.describe},
	})
}

func (d *daemon) newAPI(folder *state.Folder) *httpapi.API {
	config := httpapi.Config{
		Layout:        d.layout,
		Metrics:       metrics.Handler(d.service, d.node, folder.Path(), d.logs.queue.Dropped, metrics.Full),
		PublicMetrics: metrics.Handler(d.service, d.node, folder.Path(), d.logs.queue.Dropped, metrics.Public),
		Health:        d.socket.health, RemoteIDs: d.HTTPIDs, Pprof: d.Pprof,
	}
	if d.token != nil {
		config.Token = d.token.Token
	}
	return httpapi.New(d.service, config)
}

func (d *daemon) logStart(listening listeners, folder *state.Folder, past state.Past) {
	fields := []zap.Field{
		zap.String("version", Version()), zap.String("socket", listening.socketPath()), zap.String("store", d.Store),
		zap.String("state_dir", folder.Path()), zap.Stringer("layout", d.layout), zap.Time("exhausted_at", d.layout.End()),
	}
	if last := listening[len(listening)-1].Addr(); last.Network() == "tcp" {
		fields = append(fields, zap.Stringer("http", last))
	}
	d.log.Info("starting", append(fields, d.shared.logFields...)...)
	switch {
	case d.isEmbedded():
		d.log.Warn("using the embedded store: IDs are unique across hosts only if their --machines differ; pass --consul or --postgres to join a fleet")
	case folder.Unretired():
		d.log.Warn("the state folder has an embedded store that the fleet knows nothing of; to keep its sequences and pools, use `idgen export --retire` and `idgen import`")
	}
	if past.Crashed {
		d.log.Warn("the last run did not stop cleanly")
	}
	if d.HTTPIDs && d.token == nil {
		d.log.Warn("anyone who can reach the HTTP address can draw values; consider --http-token-file")
	}
}

// release gives the numbers back. The stop counts as clean even if that fails, since the daemon was asked to stop.
func (d *daemon) release(folder *state.Folder, wasServing bool) {
	err := d.node.Stop()
	err = cmp.Or(err, withinDiskLimit(folder.End))
	switch {
	case d.node.Leases.LeftForResuming():
		d.log.Warn("stopped without giving the lease back; the next process on this host resumes it", zap.Error(err))
	case errors.Is(err, errDiskStalled):
		d.log.Warn("stopped without noting the clean stop", zap.Error(err))
	case err != nil:
		d.log.Warn("stopped without giving the lease back; it stays reserved until its ceiling", zap.Error(err))
	case wasServing:
		d.log.Info("stopped")
	}
}
