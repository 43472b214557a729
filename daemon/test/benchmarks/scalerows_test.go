package benchmarks

const (
	fewCounters  = 100
	manyCounters = 10_000
	manyScopes   = 100_000

	onConsul   = "Consul"
	onPostgres = "PostgreSQL"
	onEmbedded = "the embedded store"
)

// scaleTrial names the trial of one kind of work on one store, beside few or many counters.
func scaleTrial(work, store string, many bool) string {
	if many {
		return work + " beside many counters on " + store
	}
	return work + " beside few counters on " + store
}

// scaleRows are the targets that say that cost follows the work, and not the number of counters.
func scaleRows() (rows []row) {
	for _, store := range []string{onConsul, onEmbedded} {
		compare := func(title, work string, f figure, most float64) {
			few := baseline{name: "with 100", series: series{scaleTrial(work, store, false), f}}
			rows = append(rows, row{"10,000 counters on " + store + ": " + title, series{scaleTrial(work, store, true), f}, few, atMost(most)})
		}
		for _, work := range []string{"block", "create"} {
			compare("CPU a "+work, work, cpuPerItem, 2)
			compare("bytes written a "+work, work, bytesWritten, 2)
		}
		compare("idle, share of a core", "idle", cpu, 2)
		compare("idle, bytes written a second", "idle", bytesWritten, 2)
		if store == onConsul {
			compare("idle, bytes from Consul a second", "idle", bytesRead, 2)
		}
		for _, work := range []string{"export", "import", "recover"} {
			compare(work+", CPU a counter", work, cpuPerItem, 1.5)
		}
		rows = append(rows, row{"10,000 counters on " + store + ": recover takes", series{scaleTrial("recover", store, true), delay}, baseline{}, atMost(60)})
	}
	return append(rows,
		row{"100,000 scopes in use, on the embedded store: peak resident", series{"scopes", resident}, baseline{}, atMost(128e6)},
		row{"100,000 scopes in use, on the embedded store: from exec to the first ID", series{"scopes", delay}, baseline{}, noTarget})
}
