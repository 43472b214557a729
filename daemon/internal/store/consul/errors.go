package consul

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"syscall"

	"example.com/idgen/daemon/internal/store"
)

func (s *Store) denied(what string) error {
	return fmt.Errorf(`%w by Consul at %s (%s); give idgen a token (CONSUL_HTTP_TOKEN or CONSUL_HTTP_TOKEN_FILE) `+
		`with write on key_prefix %q and on session_prefix ""`, store.ErrDenied, s.address, what, s.prefix)
}

// explain words an error of Consul's client for an operator.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // the URL only adds noise
	}
	text := strings.TrimSpace(err.Error())
	switch {
	case strings.Contains(text, "ACL not found"):
		return s.denied("it does not know the token")
	case strings.Contains(text, "Permission denied"), strings.Contains(text, "code: 403"):
		return s.denied("the token lacks a right")
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer from Consul at %s within %v", s.address, s.timeout)
	case turnedAway(err):
		return fmt.Errorf("no answer from Consul at %s, which closed the connection (%.300s); if it is running, it may be at its limit of "+
			"200 connections from one address, of which each daemon holds two: raise limits.http_max_conns_per_client in Consul, "+
			"above all behind a proxy", s.address, text)
	}
	return fmt.Errorf("no usable answer from Consul at %s: %.300s", s.address, text)
}

// turnedAway reports whether an error is one that Consul's limit on connections causes.
// Older versions close a new connection without a word, and newer ones first send a 429.
func turnedAway(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) ||
		strings.Contains(err.Error(), "server closed idle connection") || strings.Contains(err.Error(), "too many concurrent connections")
}
