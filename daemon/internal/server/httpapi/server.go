// Package httpapi serves the HTTP routes, which openapi.yaml describes.
package httpapi

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/pprofhandler"

	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// maxScrapes is low because a scrape holds every series in memory, and is over in milliseconds.
const maxScrapes = 2

// Config holds the settings of the HTTP server.
type Config struct {
	Layout  layout.Layout
	Metrics fasthttp.RequestHandler
	// PublicMetrics answers those on TCP who show no token.
	PublicMetrics fasthttp.RequestHandler
	Health        func() error  // returns a fault outside the service that makes /healthz fail
	RemoteIDs     bool          // whether TCP may draw values
	Token         func() string // returns the bearer token that /v1/ requires on TCP; nil if there is none
	Pprof         bool
}

// API answers HTTP requests. It implements socket.HTTP.
type API struct {
	config  Config
	service *service.Service
	servers [socket.Admin + 1]*fasthttp.Server
	drain   drain

	generalTurns, counterTurns *turns

	// The requests that pass these gates take memory in proportion to the number of counters.
	scrapes, lists, bulk gate
}

// New returns an API that answers requests from s.
func New(s *service.Service, config Config) *API {
	api := &API{
		config: config, service: s, drain: drain{done: make(chan struct{})},
		generalTurns: newTurns("requests", remoteTurns, allTurns),
		counterTurns: newTurns("sequence and pool requests", remoteCounterTurns, allCounterTurns),
		scrapes:      newGate(maxScrapes, "scrapes"), lists: newGate(1, "lists without a limit"),
		bulk: newGate(1, "imports, exports, recoveries and large bodies"),
	}
	for access := range api.servers {
		api.servers[access] = &fasthttp.Server{
			Handler: api.handle, ErrorHandler: api.handleMalformed, ConnState: notePhase, Logger: silent{},
			ReadBufferSize: maxHeaderBytes, MaxRequestBodySize: maxBodyBytes,
			ReadTimeout: socket.StallLimit, WriteTimeout: socket.StallLimit, IdleTimeout: keptTurnLimit,
			NoDefaultServerHeader: true, DisablePreParseMultipartForm: true, SecureErrorLogMessage: true,
		}
	}
	api.servers[socket.Admin].StreamRequestBody = true
	return api
}

// silent drops fasthttp's log lines, which are all about single requests.
type silent struct{}

func (silent) Printf(string, ...any) {}

// call is one request on its way through a route.
type call struct {
	*fasthttp.RequestCtx
	*API
	peer *peer
	name string // of the sequence or pool in the path
}

func (api *API) handle(ctx *fasthttp.RequestCtx) {
	c := call{RequestCtx: ctx, API: api, peer: ctx.Conn().(*peer)}
	ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	c.dispatch()
	if api.drain.begun.Load() {
		ctx.SetConnectionClose()
	}
}

// dispatch finds the request's route, and runs it if the peer may use it.
func (c call) dispatch() {
	ctx, api := c.RequestCtx, c.API
	// The path is taken as it was sent: tidying it would turn a malformed name into another route.
	path := ctx.URI().PathOriginal()
	if api.config.Pprof && bytes.HasPrefix(path, []byte("/debug/pprof/")) {
		if c.allowed(admins) {
			pprofhandler.PprofHandler(ctx)
		}
		return
	}
	methods := make([]string, 0, 4) // of the routes that have this path
	for i := range routes {
		route := &routes[i]
		name, ok := route.match(path)
		if !ok {
			continue
		}
		if string(ctx.Method()) != route.method && (route.method != fasthttp.MethodGet || route.audience != anyone || !ctx.IsHead()) {
			methods = append(methods, route.method)
			continue
		}
		if !c.allowed(route.audience) || !c.receiveBody(route.maxBody) {
			return
		}
		if route.audience != anyone && !c.peer.awaited && !ctx.Request.ConnectionClose() {
			c.peer.awaited = api.drain.await()
		}
		if err := c.run(route, name); err != nil {
			c.refuse(api.service.Refuse(err))
		}
		return
	}
	if len(methods) > 0 {
		allowed := strings.Join(methods, ", ")
		ctx.Response.Header.Set(fasthttp.HeaderAllow, allowed)
		writeError(ctx, fasthttp.StatusMethodNotAllowed, "METHOD_NOT_ALLOWED", "this route takes "+allowed)
		return
	}
	writeError(ctx, fasthttp.StatusNotFound, protocol.NotFound.String(), fmt.Sprintf("there is no route %.80q; /openapi.yaml lists them", path))
}

func (c call) run(route *route, escapedName []byte) error {
	if isCounterPath(route.prefix) {
		//safeguard:counters-leave-the-general-turns
		if err := c.peer.moveToCounters(); err != nil {
			return err
		}
	}
	if route.named {
		name, err := url.PathUnescape(string(escapedName))
		if err != nil {
			name = string(escapedName)
		}
		if err := protocol.CheckName(name); err != nil {
			return err
		}
		c.name = name
	}
	if err := c.checkParameters(route); err != nil {
		return err
	}
	if err := route.handle(c); err != nil || route.audience == consumers || c.Response.IsBodyStream() {
		return err // Routes that issue values reserve their memory in startValues.
	}
	body := c.Response.SwapBody(nil) // or the connection would keep a large buffer while idle
	if route.audience != admins {
		if err := c.peer.reserve(len(body)); err != nil {
			return err
		}
	}
	c.Response.SetBodyRaw(body)
	return nil
}

// refuse answers with an error. If only this daemon has the fault, it also ends a TCP connection, so that a load
// balancer can send the caller's next try to another.
func (c call) refuse(err *protocol.Error) {
	writeRefusal(c.RequestCtx, err)
	if c.peer.access == socket.Remote && (err.Status == protocol.NoLease || err.Status == protocol.Clock) {
		c.SetConnectionClose()
	}
}

// allowed reports whether the peer is among the audience, and otherwise answers the request.
func (c call) allowed(audience audience) bool {
	remote := c.peer.access == socket.Remote
	switch {
	case audience == anyone:
		return true
	case audience == admins && c.peer.access != socket.Admin:
		writeError(c.RequestCtx, fasthttp.StatusForbidden, "FORBIDDEN",
			"this is only for root and the daemon's own user, on the Unix socket; run it there, with sudo if need be")
	case remote && c.config.Token != nil && !c.showsToken():
		c.Response.Header.Set(fasthttp.HeaderWWWAuthenticate, "Bearer")
		writeError(c.RequestCtx, fasthttp.StatusUnauthorized, "UNAUTHORIZED",
			`the token is missing or wrong; send "Authorization: Bearer" and the contents of the daemon's --http-token-file`)
	//safeguard:tcp-needs-a-token
	case remote && audience == readers && c.config.Token == nil:
		writeError(c.RequestCtx, fasthttp.StatusForbidden, "FORBIDDEN",
			"over TCP this needs a token, and the daemon has none; use its Unix socket, or start it with --http-token-file")
	case remote && audience == consumers && !c.config.RemoteIDs:
		writeError(c.RequestCtx, fasthttp.StatusForbidden, "FORBIDDEN",
			"this daemon issues no values over TCP; use its Unix socket, or start it with --http-ids")
	default:
		return true
	}
	return false
}

func (c call) showsToken() bool {
	scheme, shown, _ := strings.Cut(string(c.Request.Header.Peek(fasthttp.HeaderAuthorization)), " ")
	// Both tokens are hashed first, so that the time of the comparison does not reveal even the token's length.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(shown))), sha256.Sum256([]byte(c.config.Token()))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func (api *API) handleMalformed(ctx *fasthttp.RequestCtx, err error) {
	status, message := fasthttp.StatusBadRequest, "this is not a valid HTTP request; check its first line and headers"
	_, bigHeader := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case bigHeader:
		status, message = fasthttp.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("the URL and headers pass %d bytes; send less", maxHeaderBytes)
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		status, message = fasthttp.StatusRequestEntityTooLarge, fmt.Sprintf(
			"the body is too large: the limit is %d bytes, and only root and the daemon's own user may send more, on the Unix socket: up to %d, %d in a list of values, and any amount in an import",
			maxBodyBytes, maxAdminBodyBytes, maxValuesBytes)
	case timeout != nil && timeout.Timeout():
		status, message = fasthttp.StatusRequestTimeout, fmt.Sprintf("the request did not arrive within %v; send it whole", socket.StallLimit)
	}
	refusal := api.service.Refuse(protocol.Errorf(protocol.BadRequest, "%s", message))
	writeError(ctx, status, refusal.Status.String(), refusal.Message)
	ctx.SetConnectionClose()
}

func writeRefusal(ctx *fasthttp.RequestCtx, err *protocol.Error) {
	if err.Status.Retryable() {
		ctx.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
	}
	writeError(ctx, err.Status.HTTP(), err.Status.String(), err.Message)
}

func writeError(ctx *fasthttp.RequestCtx, status int, code, message string) {
	ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	ctx.SetStatusCode(status)
	_ = writeJSON(ctx, protocol.ErrorReply{Error: protocol.ErrorDetail{Code: code, Message: message}})
}

func writeJSON(ctx *fasthttp.RequestCtx, value any) error {
	ctx.ResetBody()
	ctx.SetContentType("application/json")
	return json.NewEncoder(ctx).Encode(value)
}
