package counter

// Buffers returns how many counters have a buffer.
func (a *Allocator) Buffers() int {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return len(a.buffers)
}
