package socket

import (
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/protocol"
)

const (
	// userShare is how many connections a user may hold for each one that is still free. One user can therefore take
	// four fifths of what the others have left, and never the last connections.
	userShare = 4

	// SmallReply is the size of reply that any connection may have in memory.
	SmallReply = 2 << 10
	// userReplyBytes bounds the larger replies that one user has not read yet.
	userReplyBytes = 32 << 20
	// allReplyBytes bounds those of all users together.
	allReplyBytes = 48 << 20

	// A refused connection is given refusalWait to send its first bytes, which show its protocol.
	// At most maxRefusing of them wait at once.
	maxRefusing = 16
	refusalWait = 200 * time.Millisecond
	spareFiles  = maxRefusing + 64 // file descriptors kept for the store, the state folder and the listeners
)

// identity is a local user's ID, or an address over TCP.
type identity struct {
	uid     int64
	address netip.Addr
}

// share is what all connections of one identity share.
type share struct {
	identity
	connections int           // guarded by the limiter's mutex
	replyBytes  *atomic.Int64 // shared by all TCP peers, since one peer can use many addresses
	allBytes    *atomic.Int64 // of the replies to all users
}

// Reserve reports whether the user may have a reply of size bytes in memory. If so, Release must follow.
func (s *share) Reserve(size int) bool {
	if size <= SmallReply {
		return true
	}
	own, all := s.replyBytes.Add(int64(size)), s.allBytes.Add(int64(size))
	if own > userReplyBytes || all > allReplyBytes {
		s.Release(size)
		return false
	}
	return true
}

// Release undoes Reserve.
func (s *share) Release(size int) {
	if size > SmallReply {
		s.replyBytes.Add(-int64(size))
		s.allBytes.Add(-int64(size))
	}
}

// limiter decides which connections the daemon accepts. It counts them in all and by user.
type limiter struct {
	limit    int
	stats    *service.Stats
	log      *zap.Logger
	refusing chan struct{} // holds a token for each refused connection that is waiting for its answer

	replyBytes, remoteReplyBytes atomic.Int64

	mu       sync.Mutex
	conns    map[net.Conn]struct{}
	users    map[identity]*share
	remote   int // connections over TCP
	closed   bool
	loggedAt time.Time
}

func newLimiter(limit int, stats *service.Stats, log *zap.Logger) *limiter {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil && files.Cur < uint64(limit)+spareFiles {
		limit = max(int(files.Cur)-spareFiles, 1)
		log.Warn("the file limit allows fewer connections than max-connections; raise it with LimitNOFILE or ulimit -n",
			zap.Uint64("files", files.Cur), zap.Int("connections", limit))
	}
	return &limiter{
		limit: limit, stats: stats, log: log, refusing: make(chan struct{}, maxRefusing),
		conns: map[net.Conn]struct{}{}, users: map[identity]*share{},
	}
}

// admit registers a connection and returns its user's share, or returns the reason for refusing it.
func (l *limiter) admit(conn net.Conn, who identity) (*share, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, service.ErrStopping
	}
	user := l.users[who]
	if user == nil {
		user = &share{identity: who, replyBytes: &l.remoteReplyBytes, allBytes: &l.replyBytes}
		if !who.address.IsValid() {
			user.replyBytes = new(atomic.Int64)
		}
	}
	free := l.limit - len(l.conns)
	if who.address.IsValid() {
		// All TCP peers together count as one user. Within that share, the same rule applies to each address.
		free = (userShare*free - l.remote + userShare) / (userShare + 1)
	}
	if user.connections >= userShare*free {
		return nil, l.refuse(user)
	}
	l.conns[conn], l.users[who] = struct{}{}, user
	l.count(user, 1)
	return user, nil
}

func (l *limiter) refuse(user *share) error {
	l.stats.Refused.Add(1)
	if time.Since(l.loggedAt) > time.Minute {
		l.loggedAt = time.Now()
		who := zap.Int64("uid", user.uid)
		if user.address.IsValid() {
			who = zap.Stringer("address", user.address)
		}
		l.log.Warn("refusing connections", who, zap.Int("held", user.connections), zap.Int("open", len(l.conns)), zap.Int("limit", l.limit))
	}
	return protocol.Errorf(protocol.Busy, "too many connections: %d of the limit of %d are open, %d of them yours, and some are kept for other users; "+
		"share one client between threads, or raise --max-connections", len(l.conns), l.limit, user.connections)
}

func (l *limiter) count(user *share, change int) {
	user.connections += change
	if user.connections == 0 {
		delete(l.users, user.identity)
	}
	if user.address.IsValid() {
		l.remote += change
	}
	l.stats.Connections.Add(int64(change))
}

func (l *limiter) remove(conn net.Conn, user *share) {
	_ = conn.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, conn)
	l.count(user, -1)
}

// closeAll refuses all further connections, and calls end on each one that is open.
func (l *limiter) closeAll(end func(net.Conn)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for conn := range l.conns {
		end(conn)
	}
}
