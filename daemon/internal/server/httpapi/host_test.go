package httpapi

import (
	"io"
	"net"
	"strings"
	"testing"
)

// inPieces is a connection that delivers at most size bytes at a time.
type inPieces struct {
	net.Conn
	text io.Reader
	size int
}

func (c inPieces) Read(b []byte) (int, error) { return c.text.Read(b[:min(len(b), c.size)]) }

func TestOnlyHostsAreReplacedHoweverTheBytesArrive(t *testing.T) {
	requests := func(hosts ...string) (text string) {
		for _, host := range hosts {
			text += "PUT /host: HTTP/1.1\r\nHosts: a\r\n" + host + "\r\nX-Host: b\r\n\r\n{\n\"Host:\":1}"
		}
		return text
	}
	sent, want := requests("Host:", "HOST: ", "Host:", "host: /a@b"), requests("Host:x", "HOST:x", "Host:x", "host:xxxxx")
	for size := 1; size <= len(sent); size++ {
		got, err := io.ReadAll(&anyHost{Conn: inPieces{text: strings.NewReader(sent), size: size}})
		if string(got) != want || err != nil {
			t.Fatalf("in pieces of %d bytes: got %q, %v", size, got, err)
		}
	}
}
