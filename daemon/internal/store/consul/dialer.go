package consul

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	// headStart is how long an address has to itself before the next one is tried beside it.
	headStart = 250 * time.Millisecond
	// dialTimeout ends a dial that outlives its request, as net/http lets it.
	dialTimeout = 30 * time.Second
)

// dialer connects to whichever address of a name answers. A net.Dialer would wait for the first for longer than a request lasts.
type dialer struct {
	lookup func(ctx context.Context, host string) ([]string, error)

	mutex   sync.Mutex
	latest  string // the address of the newest connection
	avoided string // the address that is tried last
}

func newDialer() *dialer { return &dialer{lookup: net.DefaultResolver.LookupHost} }

// avoidLatest is for a server that takes connections and then says nothing, as a frozen one does.
func (d *dialer) avoidLatest() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.avoided = d.latest
}

// inOrder returns the addresses of a host in the order in which to try them.
func (d *dialer) inOrder(ctx context.Context, host string) ([]string, error) {
	addresses, err := d.lookup(ctx, host)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	after := slices.Index(addresses, d.avoided) + 1
	return slices.Concat(addresses[after:], addresses[:after]), err
}

func (d *dialer) dial(ctx context.Context, network, hostAndPort string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, port, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		return nil, err
	}
	addresses, err := d.inOrder(ctx, cmp.Or(host, "127.0.0.1"))
	if err != nil {
		return nil, err
	}

	type attempt struct {
		address string
		conn    net.Conn
		err     error
	}
	attempts, returned := make(chan attempt), make(chan struct{})
	defer close(returned)
	try := func(address string) {
		conn, err := new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(address, port))
		select {
		case attempts <- attempt{address, conn, err}:
		case <-returned:
			if err == nil {
				_ = conn.Close()
			}
		}
	}
	for started, failed := 0, 0; failed < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go try(addresses[started])
			started, next = started+1, time.After(headStart)
		}
		select {
		case <-next:
		case a := <-attempts:
			if a.err == nil {
				d.mutex.Lock()
				defer d.mutex.Unlock()
				d.latest = a.address
				return a.conn, nil
			}
			failed, err = failed+1, cmp.Or(err, a.err)
		}
	}
	return nil, err
}
