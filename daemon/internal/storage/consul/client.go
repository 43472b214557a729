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
)

// maxConnections stays well under the 200 that an agent takes from all local programs together.
const maxConnections = 32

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
// means CONSUL_HTTP_ADDR, else the local agent. Each call may take up to timeout.
func New(address, prefix string, timeout time.Duration) (*Store, error) {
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
	if transport, ok := config.HttpClient.Transport.(*http.Transport); ok {
		transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost = maxConnections, maxConnections/4
	}
	if tokenFile != "" {
		config.HttpClient.Transport = freshToken{path: tokenFile, next: config.HttpClient.Transport}
	}
	return &Store{client: client, http: config.HttpClient, address: shownAddress, prefix: prefix + "/", timeout: timeout}, nil
}

// freshToken reads the token file for each request, since Consul's client reads it only once.
type freshToken struct {
	path string
	next http.RoundTripper
}

func (f freshToken) RoundTrip(request *http.Request) (*http.Response, error) {
	// While the file is being replaced, the token read at the start is the best there is.
	if data, err := os.ReadFile(f.path); err == nil {
		if token := strings.TrimSpace(string(data)); token != "" {
			request = request.Clone(request.Context())
			request.Header.Set("X-Consul-Token", token)
		}
	}
	return f.next.RoundTrip(request)
}

func (f freshToken) CloseIdleConnections() {
	if transport, ok := f.next.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
}
