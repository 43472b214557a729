package socket

import (
	"net"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/service"
	"example.com/idgen/protocol"
)

const (
	// All peers over TCP share one user's allowance, and so do those without credentials.
	remoteUser  = -1
	unknownUser = -2

	// userShare lets a user hold this many connections for each one still free: four fifths of what the others leave.
	userShare = 4

	lobbySize  = 16
	lobbyWait  = 200 * time.Millisecond
	spareFiles = lobbySize + 64 // for the store, the state folder and the listeners
)

// door counts connections, in all and by user.
type door struct {
	limit int
	stats *service.Stats
	log   *zap.Logger
	lobby chan struct{} // of connections being turned away

	mu       sync.Mutex
	conns    map[net.Conn]struct{}
	byUser   map[int64]int
	closed   bool
	loggedAt time.Time
}

func newDoor(limit int, stats *service.Stats, log *zap.Logger) *door {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil && files.Cur < uint64(limit)+spareFiles {
		limit = max(int(files.Cur)-spareFiles, 1)
		log.Warn("the file limit allows fewer connections than max-connections; raise it with LimitNOFILE or ulimit -n",
			zap.Uint64("files", files.Cur), zap.Int("connections", limit))
	}
	return &door{
		limit: limit, stats: stats, log: log, lobby: make(chan struct{}, lobbySize),
		conns: map[net.Conn]struct{}{}, byUser: map[int64]int{},
	}
}

// admit counts a connection in, or says why it may not stay.
func (d *door) admit(conn net.Conn, user int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return protocol.Errorf(protocol.Busy, "idgen is shutting down; try again")
	}
	if held, free := d.byUser[user], d.limit-len(d.conns); held >= userShare*free {
		d.stats.Refused.Add(1)
		if time.Since(d.loggedAt) > time.Minute {
			d.loggedAt = time.Now()
			d.log.Warn("refusing connections", zap.Int64("uid", user), zap.Int("held", held), zap.Int("open", len(d.conns)), zap.Int("limit", d.limit))
		}
		return protocol.Errorf(protocol.Busy, "too many connections: %d of the limit of %d are open, %d of them yours, and some are kept for other users; "+
			"share one client between threads, or raise --max-connections", len(d.conns), d.limit, held)
	}
	d.conns[conn] = struct{}{}
	d.byUser[user]++
	d.stats.Connections.Add(1)
	return nil
}

func (d *door) leave(conn net.Conn, user int64) {
	_ = conn.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.conns, conn)
	if d.byUser[user]--; d.byUser[user] == 0 {
		delete(d.byUser, user)
	}
	d.stats.Connections.Add(-1)
}

// shut admits nobody from now on, and applies end to those inside.
func (d *door) shut(end func(net.Conn)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	for conn := range d.conns {
		end(conn)
	}
}
