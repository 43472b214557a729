package state

// notifyOfChanges announces nothing on this system, which leaves it to the poll.
func notifyOfChanges(string) (changes <-chan struct{}, stop func()) { return nil, func() {} }
