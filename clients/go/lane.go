package idgen

import (
	"errors"
	"net"
	"time"

	"example.com/idgen/protocol"
)

const (
	firstAskDelay    = 100 * time.Millisecond // so that a short job takes no lane
	refusedPause     = time.Second
	unsupportedPause = time.Minute
	longestLookBack  = 10 * time.Millisecond
	smallestStep     = 2 * time.Millisecond // of the clock, that counts as one whatever the MaxAge
)

// lane keeps the IDs that the daemon has set aside for this client, as "Lanes" in docs/protocol.md describes.
// None of its methods waits for the daemon. All times but wall are in uptime.
type lane struct {
	protocol.Lane // ends at 0 when there is none

	nowMS      uint64        // the wall clock at its latest reading
	rereadAt   time.Duration // the end of that millisecond
	started    bool
	unanswered bool
	skew       time.Duration // wall minus uptime
	tolerance  time.Duration // of a change in skew
	due        time.Duration // of the next ask
	asked      time.Duration
	born       time.Duration
	stream     net.Conn // nil when not connected
	buffer     [64]byte
}

// isSettled reports whether tend has nothing to do, given readings of both clocks.
func (l *lane) isSettled(wall, now time.Duration) bool {
	return now < l.due && !l.unanswered && !l.hasStepped(wall, now)
}

func (l *lane) hasStepped(wall, now time.Duration) bool {
	step := wall - now - l.skew
	return max(step, -step) > l.tolerance
}

// tend keeps the lane going, and returns fresh readings of both clocks. last is the client's highest ID.
func (l *lane) tend(socket string, last uint64) (wall, now time.Duration) {
	now, wall = uptime(), unixTime(time.Now())
	if l.hasStepped(wall, now) {
		now, wall = uptime(), unixTime(time.Now()) // the goroutine may only have been paused between the two
	}
	if !l.started {
		l.started, l.born, l.skew, l.due = true, now, wall-now, now+firstAskDelay
	}
	if l.hasStepped(wall, now) {
		l.giveUp(last)
		l.skew, l.due = wall-now, now
	}
	if l.unanswered {
		l.receive(now)
	}
	if !l.unanswered && now >= l.due {
		l.ask(socket, uint64(wall.Milliseconds()), now)
	}
	return wall, now
}

func (l *lane) ask(socket string, nowMS uint64, now time.Duration) {
	var err error
	if l.stream == nil {
		l.stream, err = net.Dial("unix", socketPath(socket)) // to a Unix socket, this succeeds or fails at once
	}
	if err == nil {
		_, err = l.stream.Write(protocol.AppendLaneAsk(l.buffer[:0], nowMS, uint64((now - l.born).Milliseconds())))
	}
	if err != nil {
		l.disconnect()
		l.due = now + refusedPause
		return
	}
	l.unanswered, l.asked = true, now
}

func (l *lane) receive(now time.Duration) {
	size, err := readWithoutWaiting(l.stream, l.buffer[:])
	if errors.Is(err, errNothingYet) {
		return
	}
	header, err := protocol.ParseReplyHeader(l.buffer[:size])
	if err == nil && header == (protocol.ReplyHeader{Status: protocol.OK, BodySize: protocol.LaneSize}) {
		granted, err := protocol.ParseLane(l.buffer[protocol.HeaderSize:size])
		if err == nil {
			l.Lane, l.unanswered = granted, false
			l.due = l.asked + time.Duration(granted.RenewMS)*time.Millisecond
			return
		}
	}
	l.disconnect()
	l.due = now + refusedPause
	if header.Status == protocol.Unsupported {
		l.due = now + unsupportedPause
	}
}

// giveUp forgets the lane, and tells the daemon that nothing above last was used.
func (l *lane) giveUp(last uint64) {
	l.Lane = protocol.Lane{}
	if l.stream != nil {
		_, _ = l.stream.Write(protocol.AppendLaneReturn(l.buffer[:0], last)) // else the lane just runs out
	}
	l.disconnect()
}

func (l *lane) disconnect() {
	if l.stream != nil {
		l.stream.Close()
	}
	l.stream, l.unanswered = nil, false
}
