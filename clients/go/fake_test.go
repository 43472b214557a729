package idgen

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/protocol"
)

// These tests cover what only Go has. daemon/test/conformance covers what all clients share.

// handler appends the body of a reply. It may block.
type handler func(body []byte, request protocol.RequestHeader) (protocol.Status, []byte)

// fake returns the socket of a server that allocates nothing per request.
func fake(t testing.TB, handle handler) string {
	folder, err := os.MkdirTemp("", "idgen")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	listener, err := net.Listen("unix", filepath.Join(folder, "fake.sock"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go converse(conn, handle)
		}
	}()
	return listener.Addr().String()
}

func converse(conn net.Conn, handle handler) {
	defer conn.Close()
	input, frame := make([]byte, 2048), make([]byte, protocol.HeaderSize)
	for {
		// The client sends one request at a time, in one write.
		if _, err := io.ReadAtLeast(conn, input, protocol.HeaderSize); err != nil {
			return
		}
		request, _ := protocol.ParseRequestHeader(input)
		status := protocol.Unsupported
		frame = frame[:protocol.HeaderSize]
		if request.Op != protocol.OpLane {
			status, frame = handle(frame, request)
		}
		protocol.AppendReplyHeader(frame[:0], status, len(frame)-protocol.HeaderSize)
		if _, err := conn.Write(frame); err != nil {
			return
		}
	}
}

// counting answers every request in full, with runs from first on.
func counting(first uint64) handler {
	var issued atomic.Uint64
	return func(body []byte, request protocol.RequestHeader) (protocol.Status, []byte) {
		count := uint64(request.Count)
		return protocol.OK, protocol.AppendRuns(body, []protocol.Run{{First: first + issued.Add(count) - count, Length: request.Count, Step: 1}})
	}
}

func always(status protocol.Status, reply []byte) handler {
	return func(body []byte, _ protocol.RequestHeader) (protocol.Status, []byte) {
		return status, append(body, reply...)
	}
}

func clientOf(t testing.TB, handle handler) *Client {
	client := &Client{Socket: fake(t, handle), Timeout: time.Minute}
	t.Cleanup(func() { client.Close() })
	return client
}
