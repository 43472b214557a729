package service

import (
	"container/list"
	"maps"
	"strconv"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/protocol"
)

const (
	// mostUsers bounds the users that have counts of their own. When there are that many, a new user takes the place
	// of one that has been away for idleUserLife, or else counts among protocol.OtherUsers.
	mostUsers    = 32
	idleUserLife = time.Hour

	// A caller stays in the table for a while after its last connection, since many connect anew for each request.
	mostDeparted = 256
	departedLife = time.Minute
)

// callerTable knows who is connected, and keeps the counts of those who were. Requests for values never take its mutex.
type callerTable struct {
	uptime func() time.Duration

	mu         sync.Mutex
	callers    map[Peer]*Caller
	departed   list.List // the callers without a connection, from the one that left first
	lastSerial uint64
	users      map[int64]*userCounts
	tcp, other *userCounts // nil until they are needed
	past       kindCounts  // of the users that were dropped
	lanes      map[*lanes.Holder]heldLane
}

// heldLane is a lane, which lasts to its end even if its connection does not.
type heldLane struct {
	caller *Caller
	end    time.Duration // as an uptime
}

func newCallerTable() *callerTable {
	start := time.Now()
	return &callerTable{
		uptime:  func() time.Duration { return time.Since(start) },
		callers: map[Peer]*Caller{}, users: map[int64]*userCounts{}, lanes: map[*lanes.Holder]heldLane{},
	}
}

func (t *callerTable) connect(s *Service, peer Peer) *Caller {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.uptime()
	t.dropDeparted(now)
	c := t.callers[peer]
	switch {
	case c == nil:
		t.lastSerial++
		c = &Caller{service: s, peer: peer, serial: t.lastSerial, user: t.countsOf(peer, now)}
		c.user.callers++
		t.callers[peer] = c
	case c.departure != nil:
		t.departed.Remove(c.departure)
		c.departure = nil
	}
	c.connections++
	c.connectedAt = now
	return c
}

func (t *callerTable) disconnect(c *Caller) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.connections--
	if c.connections == 0 {
		now := t.uptime()
		c.leftAt, c.user.idleSince, c.departure = now, now, t.departed.PushBack(c)
		t.dropDeparted(now)
	}
}

// dropDeparted removes the callers that left long ago or are too many. Their counts stay in those of their users.
func (t *callerTable) dropDeparted(now time.Duration) {
	for t.departed.Len() > 0 {
		c := t.departed.Front().Value.(*Caller)
		if t.departed.Len() <= mostDeparted && now-c.leftAt < departedLife {
			return
		}
		t.departed.Remove(c.departure)
		delete(t.callers, c.peer)
		c.user.past.add(c.issuedSoFar())
		c.user.callers--
	}
}

func (t *callerTable) countsOf(peer Peer, now time.Duration) *userCounts {
	switch {
	case peer.Address.IsValid():
		if t.tcp == nil {
			t.tcp = newUserCounts(protocol.TCPUsers)
		}
		return t.tcp
	case t.users[peer.UID] != nil:
		return t.users[peer.UID]
	case peer.UID != UnknownUID && (len(t.users) < mostUsers || t.dropIdleUser(now)):
		t.users[peer.UID] = newUserCounts(peer.user())
		return t.users[peer.UID]
	}
	if t.other == nil {
		t.other = newUserCounts(protocol.OtherUsers)
	}
	return t.other
}

// dropIdleUser removes the counts of a user who has been away for idleUserLife, and reports whether there was one.
func (t *callerTable) dropIdleUser(now time.Duration) bool {
	for uid, u := range t.users {
		if u.callers == 0 && now-u.idleSince >= idleUserLife {
			t.past.add(u.past)
			delete(t.users, uid)
			return true
		}
	}
	return false
}

// noteLane records that holder has a lane of c for the time left.
func (t *callerTable) noteLane(c *Caller, holder *lanes.Holder, left time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.uptime()
	if _, extended := t.lanes[holder]; !extended {
		t.dropEndedLanes(now)
	}
	t.lanes[holder] = heldLane{c, max(t.lanes[holder].end, now+left)}
}

func (t *callerTable) forgetLane(holder *lanes.Holder) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.lanes, holder)
}

func (t *callerTable) dropEndedLanes(now time.Duration) {
	maps.DeleteFunc(t.lanes, func(_ *lanes.Holder, lane heldLane) bool { return lane.end <= now })
}

func (c *Caller) issuedSoFar() (counts kindCounts) {
	for kind := range counts {
		counts[kind] = c.issued[kind].Load()
	}
	return counts
}

// user returns the peer's user as reports name it.
func (p Peer) user() string {
	switch {
	case p.Address.IsValid():
		return protocol.TCPUsers
	case p.UID == UnknownUID:
		return protocol.OtherUsers
	}
	return strconv.FormatInt(p.UID, 10)
}
