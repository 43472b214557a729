package httpapi

import (
	"bytes"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"example.com/idgen/protocol"
)

//go:embed openapi.yaml
var openAPI []byte

// audience is who may use a route.
type audience int

const (
	anyone    audience = iota // needs no token
	readers                   // on TCP, needs the token
	consumers                 // on TCP, needs RemoteIDs, and the token if there is one
	admins                    // root and the daemon's user, on the Unix socket
)

type route struct {
	method     string
	pattern    string
	audience   audience
	handle     func(call) error
	parameters []string
	strict     bool // whether other parameters are refused
	maxBody    int  // of an administrator's request

	named          bool // whether the pattern has a {name}
	prefix, suffix []byte
}

func on(method, pattern string, audience audience, handle func(call) error, parameters ...string) route {
	prefix, suffix, named := strings.Cut(pattern, "{name}")
	return route{
		method: method, pattern: pattern, audience: audience, handle: handle, parameters: parameters,
		// Routes that take no parameters or only report ignore unknown ones, as probes and scrapers add their own.
		strict:  len(parameters) > 0 && audience != readers,
		maxBody: maxAdminBodyBytes, named: named, prefix: []byte(prefix), suffix: []byte(suffix),
	}
}

func (r route) strictly() route {
	r.strict = true
	return r
}

func (r route) withBodyOf(size int) route {
	r.maxBody = size
	return r
}

var routes = []route{
	on("GET", "/v1/ids", consumers, call.ids, "count", "after", "shard"),
	on("POST", "/v1/ids", consumers, withoutBody(call.ids), "count", "after", "shard"),
	on("GET", "/v1/uuids", consumers, call.uuids, "count", "version"),
	on("POST", "/v1/uuids", consumers, withoutBody(call.uuids), "count", "version"),
	on("GET", "/v1/objectids", consumers, call.objectIDs, "count"),
	on("POST", "/v1/objectids", consumers, withoutBody(call.objectIDs), "count"),
	on("GET", "/v1/tokens", consumers, call.tokens, "count", "length", "alphabet"),
	on("POST", "/v1/tokens", consumers, withoutBody(call.tokens), "count", "length", "alphabet"),
	on("GET", "/v1/sequences/{name}/next", consumers, scoped(call.sequenceValues), "count", "scope"),
	on("POST", "/v1/sequences/{name}/next", consumers, scoped(call.sequenceValues), "count", "scope"),
	on("GET", "/v1/keys/{name}/next", consumers, call.keys, "count"),
	on("POST", "/v1/keys/{name}/next", consumers, call.keys, "count"),

	on("GET", "/healthz", anyone, call.health),
	on("GET", "/readyz", anyone, call.readiness),
	on("GET", "/metrics", anyone, call.metrics),
	on("GET", "/openapi.yaml", anyone, call.description),
	on("GET", "/v1/status", readers, call.status),
	on("GET", "/v1/decode", readers, call.decode, "id").strictly(),
	on("GET", "/v1/bounds", readers, call.bounds, "from", "to").strictly(),
	on("GET", "/v1/machines", readers, call.machines, "stale"),
	on("GET", "/v1/callers", readers, call.callers),
	on("GET", "/v1/sequences", readers, call.sequences, "prefix", "after", "limit"),
	on("GET", "/v1/keys", readers, call.pools, "prefix", "after", "limit"),

	on("POST", "/v1/sequences/{name}/advance", admins, scoped(call.advance), "scope"),
	on("GET", "/v1/sequences/{name}/scopes", readers, call.scopes, "prefix", "after", "limit"),
	on("GET", "/v1/sequences/{name}", readers, scoped(call.showSequence), "scope"),
	on("PUT", "/v1/sequences/{name}", admins, call.createSequence),
	on("PATCH", "/v1/sequences/{name}", admins, call.setSequence),
	on("DELETE", "/v1/sequences/{name}", admins, scoped(call.deleteSequence), "scope"),
	on("GET", "/v1/keys/{name}", readers, call.showPool),
	on("PUT", "/v1/keys/{name}", admins, call.createPool),
	on("PATCH", "/v1/keys/{name}", admins, call.setPool),
	on("DELETE", "/v1/keys/{name}", admins, call.deletePool),
	on("POST", "/v1/apply", admins, call.apply, "dry_run"),
	on("POST", "/v1/advance", admins, call.advanceAll, "dry_run").withBodyOf(maxValuesBytes),
	on("GET", "/v1/export", admins, call.export),
	on("POST", "/v1/import", admins, call.importFile, "final").withBodyOf(streamed),
	on("GET", "/v1/recover", admins, call.recover, "margin", "counter_margin", "nothing_lost", "allowance", "all"),
	on("POST", "/v1/recover", admins, call.recover, "margin", "counter_margin", "nothing_lost", "allowance", "all", "dry_run").withBodyOf(maxValuesBytes),
	on("POST", "/v1/fleet/init", admins, call.initFleet, "after_loss"),
	on("POST", "/v1/fleet/raise", admins, call.raiseTerms, "lease_ttl_ms", "reservation_ms"),
	on("POST", "/v1/fleet/set-aside", admins, call.setAside, "generator", "machine"),
	on("GET", "/v1/fleet/reclaim/{name}", admins, call.reclaim),
	on("POST", "/v1/fleet/reclaim/{name}", admins, call.reclaim),
	on("GET", "/v1/fleet/lower-fence", admins, call.lowerFence),
	on("POST", "/v1/fleet/lower-fence", admins, call.lowerFence),
}

// suffixes are the parts that can follow a {name}.
var suffixes = [][]byte{[]byte("/next"), []byte("/advance"), []byte("/scopes")}

// match reports whether path fits the route, and returns the part that stands for {name}. A name that contains a slash
// matches too, so that the caller is told that the name is invalid and not that the route is missing.
func (r *route) match(path []byte) (name []byte, ok bool) {
	if !r.named {
		return nil, bytes.Equal(path, r.prefix)
	}
	if name, ok = bytes.CutPrefix(path, r.prefix); ok {
		name, ok = bytes.CutSuffix(name, r.suffix)
	}
	if len(r.suffix) == 0 && slices.ContainsFunc(suffixes, func(suffix []byte) bool { return bytes.HasSuffix(name, suffix) }) {
		return nil, false // that is a longer route with the wrong method
	}
	return name, ok
}

// checkParameters refuses a misspelt parameter, which would otherwise quietly get its default.
func (c call) checkParameters(route *route) error {
	known := route.parameters
	if !route.strict || len(c.URI().QueryString()) == 0 {
		return nil
	}
	for key := range c.QueryArgs().All() {
		if !slices.Contains(known, string(key)) && string(key) != "_" {
			return protocol.Errorf(protocol.BadRequest, "%.80q is not a parameter of this route; it takes %s", key, strings.Join(known, ", "))
		}
	}
	return nil
}

// number returns a parameter from least to most, or fallback if it is absent.
func (c call) number(parameter string, fallback, least, most uint64) (uint64, error) {
	if !c.QueryArgs().Has(parameter) {
		return fallback, nil
	}
	text := c.QueryArgs().Peek(parameter)
	n, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil || n < least || n > most {
		return 0, protocol.Errorf(protocol.BadRequest, "%s is %.80q; use a whole number from %d to %d", parameter, text, least, most)
	}
	return n, nil
}

// flag returns a parameter that is true or false, and false if it is absent.
func (c call) flag(parameter string) (bool, error) {
	text := string(c.QueryArgs().Peek(parameter))
	if c.QueryArgs().Has(parameter) && text != "true" && text != "false" {
		return false, protocol.Errorf(protocol.BadRequest, "%s is %.80q; use true or false", parameter, text)
	}
	return text == "true", nil
}
