package simulation

func (l *limits) counterWritten(c *tracked, blind limit) {
	if blind != "" && c.behind && !l.consul.fleet.NeedsRecovery {
		l.excuseCounter(c, blind)
	}
}

func (l *limits) recovered() {
	for _, c := range l.counters {
		stored := l.stored(c)
		for _, h := range l.hosts {
			reported := !l.unnoticed && !h.amnesiac && h.calmSince() <= l.fencedAt
			if taken := c.taken[h]; !reported && (taken.Next > stored.Next || taken.Length > stored.Length) {
				l.excuseCounter(c, unreported)
			}
		}
	}
}

func (l *limits) excuseCounter(c *tracked, why limit) {
	if !c.excused {
		l.note(c.name, string(why))
		l.reached[anyLimit]++
		c.excused = true
	}
}
