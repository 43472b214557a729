package httpapi

import (
	"net"
	"time"

	"github.com/valyala/fasthttp"

	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

const (
	idleLimit = 10 * time.Minute
	// refusalWait is how long a connection that gets no turn has to send its request.
	refusalWait = 200 * time.Millisecond
)

// Serve implements socket.HTTP.
//
// Inside fasthttp, even an idle connection holds more than 20 KiB of buffers and stack. So a connection idles here
// instead, and goes to fasthttp for a turn when a request arrives. A turn has its own goroutine, whose stack goes with it.
func (api *API) Serve(conn net.Conn, access socket.Access, user *socket.User) {
	if access != socket.Remote {
		conn = &anyHost{Conn: conn}
	}
	general, partGeneral := api.generalTurns.join(user)
	defer partGeneral()
	counters, partCounters := api.counterTurns.join(user)
	defer partCounters()
	p := &peer{Conn: conn, access: access, user: user, general: general, counters: counters, cursor: api.service.NewCursor()}
	for limit := socket.StallLimit; p.awaitRequest(limit); limit = idleLimit {
		if err := p.awaitTurn(); err != nil {
			api.turnAway(p, err)
			break
		}
		over := make(chan struct{})
		go func() {
			defer close(over)
			api.takeTurn(p)
		}()
		<-over
		p.turn.leave()
		if p.phase != yielded {
			break
		}
	}
	if p.awaited {
		api.drain.closed()
	}
}

// takeTurn answers one request or more. The connection stays open if that leaves it in the phase yielded.
func (api *API) takeTurn(p *peer) {
	p.phase = inRequest
	_ = api.servers[p.access].ServeConn(p)
	p.release()
	p.runs = nil
}

// turnAway answers a connection that got no turn.
func (api *API) turnAway(p *peer, reason error) {
	_ = p.Conn.SetReadDeadline(time.Now().Add(refusalWait))
	_ = p.Conn.SetWriteDeadline(time.Now().Add(socket.StallLimit)) // In a flood, this goroutine may itself wait long for its turn.
	_, _ = p.Conn.Read(make([]byte, maxHeaderBytes))               // Closing with unread bytes would reset the connection.
	_, _ = p.Conn.Write(api.Refusal(api.service.Refuse(reason)))
}

// Refusal implements socket.HTTP.
func (api *API) Refusal(err *protocol.Error) []byte {
	var ctx fasthttp.RequestCtx
	writeRefusal(&ctx, err)
	ctx.Response.SetConnectionClose()
	return []byte(ctx.Response.String())
}

// notePhase is told by fasthttp when a request begins and when it has been answered.
func notePhase(conn net.Conn, state fasthttp.ConnState) {
	p := conn.(*peer)
	if state == fasthttp.StateActive {
		p.phase = inRequest
	}
	if state == fasthttp.StateIdle {
		p.phase = betweenRequests
		p.release()
	}
}
