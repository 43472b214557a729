package consul

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"
)

// twoAddresses returns a store whose name has a listener that accepts nothing at its first address, and a server at its second.
func twoAddresses(t *testing.T, timeout time.Duration) (*Store, *net.TCPListener) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("[]")) }))
	t.Cleanup(server.Close)
	port := server.Listener.Addr().(*net.TCPAddr).Port
	first, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2), Port: port})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = first.Close() })
	s, err := New(fmt.Sprint("localhost:", port), "idgen", timeout, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	s.http.Transport.(*transport).dialer.lookup = func(context.Context, string) ([]string, error) {
		return []string{"127.0.0.2", "127.0.0.1"}, nil
	}
	return s, first
}

func TestTheSecondAddressIsTriedWhenTheFirstIsSilent(t *testing.T) {
	t.Parallel()
	s, first := twoAddresses(t, 10*time.Second)
	// Linux ignores new connections once a listener's queue is full, and a queue of length 0 holds one.
	raw, err := first.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	if controlErr := raw.Control(func(fd uintptr) { err = syscall.Listen(int(fd), 0) }); controlErr != nil || err != nil {
		t.Fatal(controlErr, err)
	}
	filler, err := net.Dial("tcp", first.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer filler.Close()

	if _, err := s.List(t.Context(), "a/"); err != nil {
		t.Error(err)
	}
}

func TestAnAddressThatConnectsAndSaysNothingIsPassedOver(t *testing.T) {
	t.Parallel()
	s, _ := twoAddresses(t, time.Second)
	_, err := s.List(t.Context(), "a/")
	if err == nil {
		t.Fatal("the first address was not tried first")
	}
	for tries := 0; err != nil && tries < 5; tries++ {
		_, err = s.List(t.Context(), "a/")
	}
	if err != nil {
		t.Error(err)
	}
}
