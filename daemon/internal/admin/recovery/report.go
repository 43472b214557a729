package recovery

import (
	"fmt"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/protocol"
)

// describe enters the outcome of each counter in a report.
func (p *plan) describe(report protocol.Recovery) protocol.Recovery {
	report.Counters, report.Warnings = []protocol.RecoveredCounter{}, p.warnings
	for _, o := range p.outcomes {
		switch isScope := o.kind == sequence.ScopeKind; {
		case !o.blocked && isScope && len(report.Counters) >= protocol.MostRecoveryLines:
			report.MoreCounters++
		case !o.blocked:
			report.Counters = append(report.Counters, protocol.RecoveredCounter{
				Kind: o.kind.Name, Name: o.name, Stored: o.stored, Margin: o.margin, Allowance: o.allowance, Next: o.next,
			})
		case isScope && len(report.Refused) >= protocol.MostRecoveryLines:
			report.MoreRefused++
		default:
			report.Refused = append(report.Refused, refusal(o))
			if o.margin+o.allowance > 0 {
				report.Warnings = append(report.Warnings, usedUpWarning(o))
			}
		}
	}
	return report
}

func refusal(o outcome) protocol.RefusedCounter {
	refused := protocol.RefusedCounter{Kind: o.kind.Name, Name: o.name, Stored: o.stored, Margin: counter.Sum(o.margin, o.allowance), Left: o.left}
	if pace := o.pace; pace.TimeMS > 0 {
		refused.PerHour, refused.LastTaken = pace.PerHour(), time.UnixMilli(pace.TimeMS).UTC()
	}
	return refused
}

func usedUpWarning(o outcome) string {
	if o.kind == keys.Kind && o.unproven {
		return fmt.Sprintf("the pool %s stays blocked, because a forgotten pool of that name had another secret, so this one must go on with longer keys; "+
			"raise its max-length and give --margin %[1]s=N, or give --margin %[1]s=0 if there never was one", o.name)
	}
	return fmt.Sprintf("the %s %s stays blocked, because a margin of %d and an allowance of %d would use up the %d values that it has left; "+
		"find out how many it can have issued, and give that as --margin %[2]s=N, with a lower --allowance if need be", o.kind.Name, o.name, o.margin, o.allowance, o.left)
}
