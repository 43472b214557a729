package socket

import (
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/service"
	"example.com/idgen/protocol"
)

const (
	// userShare lets a user hold this many connections for each one still free: four fifths of what the others leave.
	userShare = 4

	// SmallReply is the size of reply that any connection may have in memory.
	SmallReply = 2 << 10
	// userReplyBytes bounds the larger replies that one user has not read yet.
	userReplyBytes = 32 << 20

	lobbySize  = 16
	lobbyWait  = 200 * time.Millisecond
	spareFiles = lobbySize + 64 // for the store, the state folder and the listeners
)

// identity is a local user's ID, or an address over TCP.
type identity struct {
	uid     int64
	address netip.Addr
}

// User is what all connections of one identity share.
type User struct {
	identity
	connections int           // under the door's lock
	replyBytes  *atomic.Int64 // all of TCP has one, since addresses are cheap
}

// Reserve reports whether the user may have a reply of size bytes in memory. If so, Release must follow.
func (u *User) Reserve(size int) bool {
	if size > SmallReply && u.replyBytes.Add(int64(size)) > userReplyBytes {
		u.Release(size)
		return false
	}
	return true
}

// Release undoes Reserve.
func (u *User) Release(size int) {
	if size > SmallReply {
		u.replyBytes.Add(-int64(size))
	}
}

// door counts connections, in all and by user.
type door struct {
	limit int
	stats *service.Stats
	log   *zap.Logger
	lobby chan struct{} // of connections being turned away

	remoteReplyBytes atomic.Int64

	mu       sync.Mutex
	conns    map[net.Conn]struct{}
	users    map[identity]*User
	remote   int // connections over TCP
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
		conns: map[net.Conn]struct{}{}, users: map[identity]*User{},
	}
}

// admit counts a connection in, or says why it may not stay.
func (d *door) admit(conn net.Conn, who identity) (*User, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil, service.ErrStopping
	}
	user := d.users[who]
	if user == nil {
		if user = (&User{identity: who, replyBytes: &d.remoteReplyBytes}); !who.address.IsValid() {
			user.replyBytes = new(atomic.Int64)
		}
	}
	free := d.limit - len(d.conns)
	if who.address.IsValid() {
		// All of TCP gets one user's share, which its addresses divide by the same rule.
		free = (userShare*free - d.remote + userShare) / (userShare + 1)
	}
	if user.connections >= userShare*free {
		return nil, d.refuse(user)
	}
	d.conns[conn], d.users[who] = struct{}{}, user
	d.count(user, 1)
	return user, nil
}

func (d *door) refuse(user *User) error {
	d.stats.Refused.Add(1)
	if time.Since(d.loggedAt) > time.Minute {
		d.loggedAt = time.Now()
		who := zap.Int64("uid", user.uid)
		if user.address.IsValid() {
			who = zap.Stringer("address", user.address)
		}
		d.log.Warn("refusing connections", who, zap.Int("held", user.connections), zap.Int("open", len(d.conns)), zap.Int("limit", d.limit))
	}
	return protocol.Errorf(protocol.Busy, "too many connections: %d of the limit of %d are open, %d of them yours, and some are kept for other users; "+
		"share one client between threads, or raise --max-connections", len(d.conns), d.limit, user.connections)
}

func (d *door) count(user *User, change int) {
	if user.connections += change; user.connections == 0 {
		delete(d.users, user.identity)
	}
	if user.address.IsValid() {
		d.remote += change
	}
	d.stats.Connections.Add(int64(change))
}

func (d *door) leave(conn net.Conn, user *User) {
	_ = conn.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.conns, conn)
	d.count(user, -1)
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
