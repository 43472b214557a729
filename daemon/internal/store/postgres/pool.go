package postgres

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const maxConnections = 2

// pool lends connections. It opens the second only when the first is in use.
type pool struct {
	url     string
	timeout time.Duration
	lent    chan struct{} // has an element for each borrower

	mutex sync.Mutex
	idle  []*pgconn.PgConn
}

func newPool(url string, timeout time.Duration) *pool {
	return &pool{url: url, timeout: timeout, lent: make(chan struct{}, maxConnections)}
}

// borrow returns a connection for giveBack, and whether it had been idle.
func (p *pool) borrow(ctx context.Context) (conn *pgconn.PgConn, wasIdle bool, err error) {
	select {
	case p.lent <- struct{}{}:
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
	if conn := p.takeIdle(); conn != nil {
		return conn, true, nil
	}
	config, err := parseURL(p.url, p.timeout) // afresh, for a password file or a certificate that has been replaced
	if err == nil {
		conn, err = pgconn.ConnectConfig(ctx, config)
	}
	if err != nil {
		<-p.lent
	}
	return conn, false, err
}

func (p *pool) takeIdle() *pgconn.PgConn {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	conn := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return conn
}

func (p *pool) giveBack(conn *pgconn.PgConn) {
	if !conn.IsClosed() {
		p.mutex.Lock()
		p.idle = append(p.idle, conn)
		p.mutex.Unlock()
	}
	<-p.lent
}

func (p *pool) closeIdle() {
	ctx, cancel := context.WithTimeout(context.Background(), p.timeout)
	defer cancel()
	for conn := p.takeIdle(); conn != nil; conn = p.takeIdle() {
		_ = conn.Close(ctx) // The socket is closed whatever the error.
	}
}
