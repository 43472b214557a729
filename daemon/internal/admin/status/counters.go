package status

import (
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/protocol"
)

// mostCounters bounds each list of counters in a status.
const mostCounters = 20

// describeCounters adds the counters that are failing.
func describeCounters(status *protocol.DaemonStatus, n *node.Node) {
	failures := n.Counters.Failures()
	status.CountersFailing = len(failures)
	for _, failure := range failures[:min(len(failures), mostCounters)] {
		status.Failing = append(status.Failing, protocol.FailingCounter{Kind: failure.Kind.Name, Name: failure.Name, Error: failure.Err.Error()})
	}
}

// InHand returns the counters whose values in hand would end first.
func InHand(n *node.Node) (shortest []protocol.ValuesInHand) {
	stocks := n.Counters.Stocks()
	for _, stock := range stocks[:min(len(stocks), mostCounters)] {
		shortest = append(shortest, protocol.ValuesInHand{
			Kind: stock.Kind.Name, Name: stock.Name, Values: stock.InHand, LastsMS: stock.Lasts.Milliseconds(), Strict: stock.Strict,
		})
	}
	return shortest
}
