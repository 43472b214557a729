package status

import (
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/protocol"
)

// mostCounters bounds each list of counters in a status.
const mostCounters = 20

// describeCounters adds the counters that are failing, and those whose values in hand would end first.
func describeCounters(status *protocol.DaemonStatus, n *node.Node) {
	outlook := n.Counters.Outlook()
	status.CountersFailing = len(outlook.Failures)
	for _, failure := range outlook.Failures[:min(len(outlook.Failures), mostCounters)] {
		status.Failing = append(status.Failing, protocol.FailingCounter{Kind: failure.Kind.Name, Name: failure.Name, Error: failure.Err.Error()})
	}
	for _, stock := range outlook.Stocks[:min(len(outlook.Stocks), mostCounters)] {
		status.InHand = append(status.InHand, protocol.ValuesInHand{
			Kind: stock.Kind.Name, Name: stock.Name, Values: stock.InHand, LastsMS: stock.Lasts.Milliseconds(), Strict: stock.Strict,
		})
	}
}
