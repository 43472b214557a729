package idgen

import (
	"bytes"
	"context"
	"net"
	"runtime"
	"testing"

	"example.com/idgen/protocol"
)

// These measure the client's own cost, against a server with no limit.

func BenchmarkNext(b *testing.B) {
	client := clientOf(b, counting(1))
	measure(b, func(ctx context.Context) error { return second(client.Next(ctx)) })
}

func BenchmarkNextOn64Goroutines(b *testing.B) {
	client := clientOf(b, counting(1))
	b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := client.Next(context.Background()); err != nil {
				b.Error(err)
				return
			}
		}
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		conn, err := net.Dial("unix", fake(b, counting(1)))
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close()
		request, reply := protocol.AppendRequest(nil, protocol.OpIDs, 1, nil), make([]byte, 64)
		measure(b, func(context.Context) error {
			if _, err := conn.Write(request); err != nil {
				return err
			}
			return second(conn.Read(reply))
		})
	})
	b.Run("client", func(b *testing.B) {
		client := clientOf(b, counting(1))
		client.MaxAge = NoPrefetch
		measure(b, func(ctx context.Context) error { return second(client.Next(ctx)) })
	})
}

func BenchmarkBatchOf1000(b *testing.B) {
	sequence := clientOf(b, counting(1))
	keys := clientOf(b, always(protocol.OK, append(make([]byte, 8), bytes.Repeat([]byte("abcdef\n"), 1000)...)))
	for name, call := range map[string]func(context.Context) error{
		"sequence": func(ctx context.Context) error { return second(sequence.Sequence(ctx, "a", 1000)) },
		"keys":     func(ctx context.Context) error { return second(keys.Keys(ctx, "a", 1000)) },
	} {
		b.Run(name, func(b *testing.B) { measure(b, call) })
	}
}

func measure(b *testing.B, call func(context.Context) error) {
	b.ReportAllocs()
	for b.Loop() {
		if err := call(context.Background()); err != nil {
			b.Fatal(err)
		}
	}
}
