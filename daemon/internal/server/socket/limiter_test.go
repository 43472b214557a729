package socket

import (
	"net"
	"net/netip"
	"testing"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/server/service"
)

func TestNobodyCanTakeTheLastConnections(t *testing.T) {
	l := newLimiter(100, &service.Stats{}, zap.NewNop())
	for _, step := range []struct {
		who  identity
		gets int
	}{
		{identity{address: netip.MustParseAddr("127.0.0.1")}, 64},
		{identity{address: netip.MustParseAddr("127.0.0.2")}, 13},
		{identity{uid: 1000}, 19},
		{identity{uid: 1001}, 4},
	} {
		got := 0
		for ; got < 100; got++ {
			if _, err := l.admit(new(net.UnixConn), step.who); err != nil {
				break
			}
		}
		if got != step.gets {
			t.Errorf("%+v got %d connections, want %d", step.who, got, step.gets)
		}
	}
}

func TestUnreadRepliesOfAllUsersTogetherAreBounded(t *testing.T) {
	l := newLimiter(100, &service.Stats{}, zap.NewNop())
	for uid, gets := range []int{32, 16, 0} {
		user, err := l.admit(new(net.UnixConn), identity{uid: int64(uid)})
		if err != nil {
			t.Fatal(err)
		}
		got := 0
		for user.Reserve(1 << 20) {
			got++
		}
		if got != gets || !user.Reserve(SmallReply) {
			t.Errorf("user %d got %d MiB, want %d and then a small reply", uid, got, gets)
		}
	}
}
