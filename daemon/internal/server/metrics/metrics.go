// Package metrics reports the service to Prometheus.
package metrics

import (
	"math"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	daemonstatus "example.com/idgen/daemon/internal/admin/status"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/protocol"
)

// Detail is how much the metrics tell.
type Detail bool

// The details.
const (
	Public Detail = false // nothing that gives away a counter's value
	Full   Detail = true
)

// Handler returns the handler of /metrics.
func Handler(s *service.Service, core *node.Node, stateFolder string, droppedLogLines func() uint64, detail Detail) fasthttp.RequestHandler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		&exports{stateFolder: stateFolder},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&collector{service: s, core: core, detail: detail, droppedLogLines: droppedLogLines},
	)
	return fasthttpadaptor.NewFastHTTPHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
}

// collector reads everything at the time of a scrape, so that requests pay only for atomic counters.
type collector struct {
	service *service.Service
	core    *node.Node
	detail  Detail

	droppedLogLines func() uint64
}

// Describe sends nothing, which tells the registry that the series vary.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// sink takes samples. Labels are pairs of name and value.
type sink chan<- prometheus.Metric

func (out sink) send(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	set := prometheus.Labels{}
	for pair := range slices.Chunk(labels, 2) {
		set[pair[0]] = pair[1]
	}
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("idgen_"+name, help, nil, set), kind, value)
}

func (out sink) gauge(name, help string, value float64, labels ...string) {
	out.send(prometheus.GaugeValue, name, help, value, labels)
}

func (out sink) counter(name, help string, value float64, labels ...string) {
	out.send(prometheus.CounterValue, name, help, value, labels)
}

func (out sink) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	out.gauge(name, help, value)
}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	out, status := sink(metrics), c.service.Status()
	out.gauge("build_info", "The version of idgen.", 1, "version", status.Version)
	out.flag("ready", "Whether time-ordered IDs can be issued.", status.Ready)
	out.flag("store_up", "Whether the last attempt to renew or claim got its answers from the store.", status.StoreError == "")
	out.flag("store_trusted", "Whether the store holds a fleet that a daemon or an operator has vouched for.", status.Trust == restore.Trusted.String())
	out.flag("blocked", "Whether sequences and pools await idgen recover.", status.Blocked)
	out.gauge("lease_seconds_left", "How long IDs could be issued without the store.", float64(status.LeaseLeftMS)/1000)
	out.gauge("clock_behind_seconds", "How far the wall clock is behind the daemon's time.", float64(status.ClockBehindMS)/1000)
	out.gauge("years_left", "Until the layout's time field runs out.", float64(status.ExhaustedAt.Unix()-time.Now().Unix())/daemonstatus.Year.Seconds())
	out.gauge("numbers_held", "Machine numbers or shards that this daemon holds.", float64(len(c.core.Leases.Held())))
	out.gauge("numbers_allowed", "Machine numbers that this daemon may choose from, or shards that it should hold.", float64(c.core.Leases.Allowed().Len()))
	if inUse, ok := c.service.Surveyor.InUse(); ok && status.StoreError == "" {
		out.gauge("numbers_in_use", "Allowed numbers that any daemon holds or has reserved.", float64(inUse))
	}
	out.counter("log_lines_dropped_total", "Log lines that standard error did not take.", float64(c.droppedLogLines()))
	collectOutlook(out, status)
	c.collectStats(out)
	c.collectCallers(out, c.service.CallersByUser())
	c.collectHeadroom(out)
}

func collectOutlook(out sink, status protocol.DaemonStatus) {
	out.gauge("fleet_format", "The format of the fleet, or 0 before the daemon has joined one.", float64(status.FleetFormat))
	out.gauge("reservation_seconds", "How far ahead the last renewal reserved.", float64(status.ReservationMS)/1000)
	if status.ShortReservation != "" {
		out.gauge("short_reservation", "Present while the daemon reserves no further than lease-ttl.", 1, "reason", status.ShortReservation)
	}
	out.gauge("counters_failing", "Sequences and pools that have refused a caller within a minute, and granted nothing since.", float64(status.CountersFailing))
	for _, stock := range status.InHand {
		if !stock.Strict {
			out.gauge("values_seconds_left", "How long the values in hand would last without the store.", float64(stock.LastsMS)/1000, "kind", stock.Kind, "name", stock.Name)
		}
	}
	out.flag("can_resume", "Whether the next process on this host could resume the lease.", status.CannotResumeReason == "")
	out.flag("disk_up", "Whether the state folder can be saved.", status.DiskError == "")
	out.gauge("fence_seconds_left", "How long a fence keeps new daemons waiting.", max(time.Until(status.FenceUntil).Seconds(), 0))
}

func (c *collector) collectStats(out sink) {
	stats := &c.service.Stats
	for status := protocol.BadRequest; status <= protocol.Blocked; status++ {
		out.counter("errors_total", "Requests refused.", float64(stats.Errors[status].Load()), "status", status.String())
	}
	out.counter("waits_total", "Requests that had to wait for a tick or for the store.", float64(stats.Waits.Load()))
	out.counter("wait_seconds_total", "Time that requests have waited.", time.Duration(stats.Waited.Load()).Seconds())
	const steps = "Steps of the wall clock of a second or more."
	out.counter("clock_steps_total", steps, float64(c.core.StepsBack.Load()), "direction", "back")
	out.counter("clock_steps_total", steps, float64(c.core.StepsForward.Load()), "direction", "forward")
	out.gauge("lanes", "Lanes that have been granted and have not ended.", float64(c.service.Lanes().Count()))
	out.counter("lanes_refused_total", "Requests for a lane that were refused. Those clients make round trips.", float64(stats.LanesRefused.Load()))
	out.gauge("connections", "Open connections.", float64(stats.Connections.Load()))
	out.counter("connections_refused_total", "Connections turned away at the limit.", float64(stats.Refused.Load()))
}

// collectCallers puts the counts by user in metrics of their own, since a new label would change what queries of the totals return.
func (c *collector) collectCallers(out sink, callers protocol.Callers) {
	out.gauge("id_capacity", "IDs a second that the layout allows for the numbers that this daemon holds.", callers.IDCapacity)
	for kind, count := range callers.Issued {
		out.counter("issued_total", "Values issued.", float64(count), "kind", kind)
	}
	for _, user := range callers.Users {
		out.gauge("caller_connections", "Open connections of a user.", float64(user.Connections), "uid", user.UID)
		out.gauge("caller_lanes", "Lanes that a user holds. The IDs made from them are not counted.", float64(user.Lanes), "uid", user.UID)
		for kind, count := range user.Issued {
			out.counter("caller_issued_total", "Values issued to a user.", float64(count), "uid", user.UID, "kind", kind)
		}
		if c.detail == Public {
			continue
		}
		for _, draw := range user.Draws {
			out.counter("caller_drawn_total", "Values of one sequence or pool issued to a user.", float64(draw.Issued),
				"uid", user.UID, "kind", draw.Kind, "name", draw.Name)
		}
	}
}

func (c *collector) collectHeadroom(out sink) {
	// An exact share would give away the counter's value.
	share := func(ratio float64) float64 {
		if c.detail == Public {
			return math.Floor(ratio*20) / 20
		}
		return ratio
	}
	for _, h := range c.service.Fullest(sequence.Kind) {
		out.gauge("sequence_used_ratio", "How much of a sequence is gone.", share(h.UsedRatio), "name", h.Name)
		if c.detail == Full {
			out.gauge("sequence_free", "Values that a sequence has left.", float64(h.Free), "name", h.Name)
		}
		if scopes := h.Record.Common().Scopes; scopes != nil {
			out.gauge("scopes_used_ratio", "How many of its max-scopes a family has.", share(float64(scopes.Count)/float64(scopes.Max)), "name", h.Name)
		}
	}
	for _, h := range c.service.Fullest(keys.Kind) {
		out.gauge("pool_used_ratio", "How much of a pool is gone, over all lengths up to its max-length.", share(h.UsedRatio), "name", h.Name)
		if c.detail == Public {
			continue
		}
		for state, count := range map[string]uint64{"used": h.Used, "recovered": h.Recovered, "free": h.Free} {
			out.gauge("pool_keys", "Keys of a pool at its present length.", float64(count), "name", h.Name, "state", state)
		}
	}
}
