package fleet

// Forever is the ceiling of a number that is set aside. It lies beyond the end of every layout, so no daemon
// of any release claims the number, and it is small enough to pass through any program that reads JSON.
const Forever = 1 << 50

// Aside returns the record of a number that is set aside from the tick floor on: for the database
// generator, or for backfills if that is empty. It has no shares left, and has yet to be counted.
func Aside(generator string, floor int64) Machine {
	// Earlier releases show only the host, and know only this nonce as an operator's.
	return Machine{Ceiling: Forever, Nonce: ImportNonce, Host: "set aside for good; never reclaim it", Generator: generator, Floor: floor}
}

// IsAside reports whether the number is set aside.
func (m *Machine) IsAside() bool { return m.Ceiling >= Forever }

// Purpose says in a few words what a number is set aside for.
func (m *Machine) Purpose() string {
	if m.Generator == "" {
		return "backfills"
	}
	return "the generator " + m.Generator
}
