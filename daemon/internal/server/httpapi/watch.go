package httpapi

import "example.com/idgen/daemon/internal/server/socket"

// The routes here show who holds the fleet's numbers, and who calls this daemon.

func (c call) machines() error {
	stale, err := c.flag("stale")
	if err != nil {
		return err
	}
	if stale {
		return reply(c, c.service.MachinesOrLastSeen)
	}
	return reply(c, c.service.Machines)
}

func (c call) callers() error {
	return writeJSON(c.RequestCtx, c.service.Callers(c.peer.user.Peer, c.peer.access == socket.Admin))
}
