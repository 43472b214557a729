package consul

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/internal/tokenfile"
)

// localAgent is not the client's own default, localhost, which an image without /etc/hosts cannot resolve.
const localAgent = "127.0.0.1:8500"

var validPrefix = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9_.-]*(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)*$`)

// CheckPrefix refuses a prefix that Consul would rewrite or redirect.
func CheckPrefix(prefix string) error {
	if !validPrefix.MatchString(prefix) || strings.Contains(prefix, "..") {
		return fmt.Errorf("%q is not a valid prefix: use letters, digits, '_', '.' and '-', with single slashes between parts, as in idgen/orders", prefix)
	}
	return nil
}

// New returns a store under prefix without contacting Consul. An empty address
// means CONSUL_HTTP_ADDR, else the local agent. Each request may take up to timeout, and holds last for holdTTL.
func New(address, prefix string, timeout, holdTTL time.Duration) (*Store, error) {
	// Consul's client takes any value that it cannot parse as "false".
	for _, name := range []string{api.HTTPSSLEnvName, api.HTTPSSLVerifyEnvName} {
		if value := os.Getenv(name); value != "" {
			if _, err := strconv.ParseBool(value); err != nil {
				return nil, fmt.Errorf("%s is %q; set it to true or false", name, value)
			}
		}
	}
	config := api.DefaultConfig()
	config.Address = cmp.Or(address, os.Getenv(api.HTTPAddrEnvName), localAgent)
	if address != "" && !strings.ContainsAny(address, ":/") {
		config.Address += ":8500"
	}
	if strings.Contains(config.Address, "@") {
		return nil, errors.New("the address holds a user name, which logs would show; put it in CONSUL_HTTP_AUTH")
	}
	if strings.ContainsAny(config.Address, ", ") && !strings.HasPrefix(config.Address, "unix://") {
		return nil, fmt.Errorf("%q is not one address; give the local agent's, or one name that stands for all servers", config.Address)
	}
	if err := checkCredentialFiles(config); err != nil {
		return nil, err
	}
	shownAddress, tokenFile := config.Address, config.TokenFile
	client, err := api.NewClient(config)
	if err != nil {
		return nil, fmt.Errorf("%w; check the address and the CONSUL_* variables", err)
	}
	// NewClient builds the HTTP client from the TLS settings and the address, so it is adjusted afterwards.
	// A redirected write can report success without having written.
	config.HttpClient.CheckRedirect = func(*http.Request, []*http.Request) error {
		return errors.New("refusing to follow a redirect; give the agent's own address")
	}
	var token *tokenfile.File
	if tokenFile != "" {
		token = tokenfile.New(tokenFile)
		token.Refresh()
	}
	pool, ok := config.HttpClient.Transport.(*http.Transport)
	if !ok {
		return nil, fmt.Errorf("cannot set up a transport of the type %T for Consul", config.HttpClient.Transport)
	}
	transport := newTransport(pool, token)
	if !strings.HasPrefix(shownAddress, "unix://") {
		pool.DialContext = transport.dialer.dial
	}
	config.HttpClient.Transport = transport
	s := &Store{
		client: client, http: config.HttpClient, token: token, address: shownAddress,
		tenancy: tenancy{config.Partition, config.Namespace}, prefix: prefix + "/", timeout: timeout,
	}
	s.sessions = newSessions(s, holdTTL)
	return s, nil
}

// TokenFile returns the file that CONSUL_HTTP_TOKEN_FILE names, or nil if there is none.
func (s *Store) TokenFile() *tokenfile.File { return s.token }
