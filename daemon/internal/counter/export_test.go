package counter

// HoldAtMost lowers the number of scopes that keep their buffers. Call it before any is drawn from.
func (a *Allocator) HoldAtMost(scopes int) { a.mostScopes = scopes }

// Buffers returns how many counters have a buffer.
func (a *Allocator) Buffers() int {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return len(a.buffers)
}
