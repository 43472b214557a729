package fleet

// CheckRememberedLayout refuses a layout other than the one that the state folder remembers of its fleet.
// The store would refuse it too, but while the store is away the mistake would look like part of the outage.
func (m *Member) CheckRememberedLayout() error {
	if known := m.config.Memory.Fleet(); known.Layout != "" {
		return m.checkLayout(recalled(known))
	}
	return nil
}
