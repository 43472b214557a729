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
	"time"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/pprofhandler"

	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/daemon/internal/service"
	"example.com/idgen/protocol"
)

// Limits on a request.
const (
	maxHeaderBytes    = 8 << 10
	maxBodyBytes      = 4 << 10
	maxAdminBodyBytes = 64 << 20 // for an import
	idleLimit         = 10 * time.Minute
)

// Config holds the settings of the HTTP server.
type Config struct {
	Metrics   fasthttp.RequestHandler
	Health    func() error  // returns a fault outside the service that makes /healthz fail
	RemoteIDs bool          // whether TCP may draw values
	Token     func() string // returns the bearer token that /v1/ requires on TCP; nil if there is none
	Pprof     bool
}

// API answers HTTP requests. It implements socket.HTTP.
type API struct {
	config  Config
	service *service.Service
	servers [socket.Admin + 1]*fasthttp.Server
}

// New returns an API that answers requests from s.
func New(s *service.Service, config Config) *API {
	api := &API{config: config, service: s}
	for access := range api.servers {
		api.servers[access] = &fasthttp.Server{
			Handler: api.handle, ErrorHandler: api.handleMalformed, Logger: silent{},
			ReadBufferSize: maxHeaderBytes, MaxRequestBodySize: maxBodyBytes,
			ReadTimeout: socket.StallLimit, WriteTimeout: socket.StallLimit, IdleTimeout: idleLimit,
			NoDefaultServerHeader: true, DisablePreParseMultipartForm: true, SecureErrorLogMessage: true,
		}
	}
	api.servers[socket.Admin].MaxRequestBodySize = maxAdminBodyBytes
	return api
}

// silent drops fasthttp's log lines, which are all about single requests.
type silent struct{}

func (silent) Printf(string, ...any) {}

// Serve implements socket.HTTP.
func (api *API) Serve(conn net.Conn, access socket.Access, user *socket.User) {
	p := &peer{Conn: conn, access: access, user: user, cursor: api.service.NewCursor()}
	defer p.release()
	_ = api.servers[access].ServeConn(p)
}

// Refusal implements socket.HTTP.
func (api *API) Refusal(err *protocol.Error) []byte {
	var ctx fasthttp.RequestCtx
	writeRefusal(&ctx, err)
	ctx.Response.SetConnectionClose()
	return []byte(ctx.Response.String())
}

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
	// The path is taken as it was sent: tidying it would turn a malformed name into another route.
	path := ctx.URI().PathOriginal()
	if api.config.Pprof && bytes.HasPrefix(path, []byte("/debug/pprof/")) {
		if c.allowed(admins) {
			pprofhandler.PprofHandler(ctx)
		}
		return
	}
	methods := ""
	for i := range routes {
		route := &routes[i]
		name, ok := route.match(path)
		if !ok {
			continue
		}
		if string(ctx.Method()) != route.method && (route.method != fasthttp.MethodGet || route.audience != anyone || !ctx.IsHead()) {
			methods += ", " + route.method
			continue
		}
		if !c.allowed(route.audience) {
			return
		}
		if err := c.run(route, name); err != nil {
			writeRefusal(ctx, api.service.Refuse(err))
		}
		return
	}
	if methods != "" {
		ctx.Response.Header.Set(fasthttp.HeaderAllow, methods[2:])
		writeError(ctx, fasthttp.StatusMethodNotAllowed, "METHOD_NOT_ALLOWED", "this route takes "+methods[2:])
		return
	}
	writeError(ctx, fasthttp.StatusNotFound, protocol.NotFound.String(), fmt.Sprintf("there is no route %.80q; /openapi.yaml lists them", path))
}

func (c call) run(route *route, escapedName []byte) error {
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
	if err := route.handle(c); err != nil || route.audience == consumers || route.audience == admins {
		return err // routes that issue values reserve their memory in startValues, and admins have no limit
	}
	body := c.Response.Body()
	c.Response.SwapBody(nil) // or the connection would keep a large buffer while idle
	if err := c.peer.reserve(len(body)); err != nil {
		return err
	}
	c.Response.SetBodyRaw(body)
	return nil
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
			"the body passes %d bytes; only root and the daemon's own user may send more, up to %d, on the Unix socket", maxBodyBytes, maxAdminBodyBytes)
	case timeout != nil && timeout.Timeout():
		status, message = fasthttp.StatusRequestTimeout, fmt.Sprintf("the request did not arrive within %v; send it whole", socket.StallLimit)
	}
	refusal := api.service.Refuse(protocol.Errorf(protocol.BadRequest, "%s", message))
	writeError(ctx, status, refusal.Status.String(), refusal.Message)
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
