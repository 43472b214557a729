package idgen

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/protocol"
)

func TestImportsOnlyTheStandardLibraryAndProtocol(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	want := []string{
		"example.com/idgen/clients/go", "example.com/idgen/protocol", "example.com/idgen/protocol/alphabet",
		"example.com/idgen/protocol/layout", "example.com/idgen/protocol/stateless",
	}
	if got := slices.Sorted(strings.FieldsSeq(string(output))); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func TestLinksNoRegularExpressions(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", "./...").Output()
	if err != nil || slices.Contains(strings.Fields(string(output)), "regexp") {
		t.Fatalf("got %v, or regexp among:\n%s", err, output)
	}
}

// copyOf copies a client by value, in a way that go vet does not notice.
func copyOf[T any](original *T) *T {
	copied := *original
	return &copied
}

func TestACopyOfAUsedClientSaysSo(t *testing.T) {
	ctx, now := t.Context(), uint64(time.Now().UnixMilli())
	for name, stockUp := range map[string]func(*stock){
		"batch": func(s *stock) { s.refill([]protocol.Run{{First: 200, Length: 8, Step: 1}}, 8) },
		"lane": func(s *stock) {
			s.batch.drop()
			s.lane.Lane = protocol.Lane{First: 201, Stride: 1 << 20, StartMS: now, EndMS: math.MaxUint64, Step: 1, TickMS: math.MaxUint32, Width: 8}
		},
	} {
		client := clientOf(t, counting(1))
		client.MaxAge = time.Hour
		if _, err := client.Next(ctx); err != nil {
			t.Fatal(err)
		}
		stockUp(&client.stock)

		copied := copyOf(client)
		id, nextErr := copied.Next(ctx)
		_, takeErr := copied.Take(ctx, 1)
		_, sequenceErr := copied.NextInSequence(ctx, "orders")
		for call, err := range map[string]error{"Next": nextErr, "Take": takeErr, "NextInSequence": sequenceErr, "Close": copied.Close()} {
			if !errors.Is(err, ErrBadRequest) || !strings.Contains(err.Error(), "copied after its first use") {
				t.Errorf("%s: %s of the copy gave %v", name, call, err)
			}
		}
		if own, err := client.Next(ctx); own != 201 || own == id || err != nil {
			t.Errorf("%s: the original gave %d, %v, and the copy %d", name, own, err, id)
		}
	}
}

func TestACopyOfAnUnusedClientWorks(t *testing.T) {
	copied := copyOf(clientOf(t, counting(1)))
	id, err := copied.Next(t.Context())
	if err := errors.Join(err, copied.Close()); id != 1 || err != nil {
		t.Fatal(id, err)
	}
}

func TestNextAllocatesNothing(t *testing.T) {
	for _, maxAge := range []time.Duration{0, NoPrefetch} {
		client := clientOf(t, counting(1))
		client.MaxAge = maxAge
		if allocations := testing.AllocsPerRun(500, func() {
			if _, err := client.Next(context.Background()); err != nil {
				t.Fatal(err)
			}
		}); allocations != 0 {
			t.Errorf("with MaxAge %v, Next allocates %v times", maxAge, allocations)
		}
	}
}

// stalled returns a client whose first request is answered only after release.
func stalled(t *testing.T) (client *Client, arrived <-chan struct{}, release func()) {
	first, gate := make(chan struct{}, 1), make(chan struct{})
	first <- struct{}{}
	seen, count := make(chan struct{}), counting(1)
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	return clientOf(t, func(body []byte, request protocol.RequestHeader) (protocol.Status, []byte) {
		status, body := count(body, request)
		select {
		case <-first:
			close(seen)
			<-gate
		default:
		}
		return status, body
	}), seen, release
}

func TestAWaiterHonoursItsOwnContext(t *testing.T) {
	client, arrived, release := stalled(t)
	var holder sync.WaitGroup
	holder.Go(func() {
		if id, err := client.Next(t.Context()); id != 1 || err != nil {
			t.Errorf("the first caller got %d, %v", id, err)
		}
	})
	<-arrived
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := client.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the waiter got %v", err)
	}
	release()
	holder.Wait()
}

func TestCancellingEndsARoundTrip(t *testing.T) {
	client, arrived, release := stalled(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-arrived
		cancel()
	}()
	if _, err := client.Next(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	release()
	if id, err := client.Next(t.Context()); id != 2 || err != nil {
		t.Fatalf("the next call got %d, %v; want 2, not the abandoned 1", id, err)
	}
}

func TestCancelledCallsDisturbNoOthers(t *testing.T) {
	client := clientOf(t, counting(1))
	client.MaxAge = NoPrefetch
	var group sync.WaitGroup
	group.Go(func() {
		for i := range 500 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*200*time.Nanosecond)
			if _, err := client.Next(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
				t.Error(err)
			}
			cancel()
		}
	})
	defer group.Wait()
	for last := int64(0); last < 1000; {
		id, err := client.Next(t.Context())
		if err != nil || id <= last {
			t.Fatalf("after %d came %d, %v", last, id, err)
		}
		last = id
	}
}

func TestAnEndedContextFailsEvenWithIDsAtHand(t *testing.T) {
	client := clientOf(t, counting(1))
	client.MaxAge = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	for range 2 {
		if _, err := client.Next(ctx); err != nil {
			t.Fatal(err)
		}
	}
	cancel()
	if _, err := client.Next(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestARetryingCallLetsOthersThrough(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	attempts := make(chan struct{}, 1000)
	client := clientOf(t, func(body []byte, request protocol.RequestHeader) (protocol.Status, []byte) {
		if request.Op == protocol.OpIDs {
			attempts <- struct{}{}
			return protocol.NoLease, append(body, "Consul is away"...)
		}
		return counting(1)(body, request)
	})
	go func() {
		defer cancel()
		<-attempts
		if _, err := client.NextInShard(ctx, 1); err != nil {
			t.Error(err)
		}
	}()
	_, err := client.Next(ctx)
	refusal, ok := errors.AsType[*Error](err)
	if !ok || refusal.Message != "Consul is away" || !errors.Is(err, ErrNoLease) || errors.Is(err, ErrBusy) || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want both NO_LEASE and the context's error", err)
	}
}

func TestCloseDropsPrefetchedIDsAndAllowsReuse(t *testing.T) {
	client := clientOf(t, counting(1))
	client.MaxAge = time.Hour
	for _, want := range []int64{1, 2, 4} {
		if id, err := client.Next(t.Context()); id != want || err != nil {
			t.Fatalf("got %d, %v; want %d", id, err, want)
		}
		if want == 2 {
			if err := errors.Join(client.Close(), client.Close()); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestSignedCallsRefuseWhatDoesNotFit(t *testing.T) {
	ctx, client := t.Context(), clientOf(t, counting(math.MaxInt64))
	if id, err := client.Next(ctx); id != math.MaxInt64 || err != nil {
		t.Fatalf("got %d, %v", id, err)
	}
	for i, err := range []error{
		second(client.Next(ctx)), second(client.Take(ctx, 2)), second(client.After(ctx, 1)), second(client.NextInShard(ctx, 1)),
		second(client.After(ctx, -1)), second(client.Decode(ctx, -1)),
	} {
		if err == nil || !strings.Contains(err.Error(), "Uint64") {
			t.Errorf("call %d: got %v, want the way out named", i, err)
		}
	}
}

func TestBadArgumentsFailWithoutADaemon(t *testing.T) {
	ctx, client := t.Context(), &Client{Socket: filepath.Join(t.TempDir(), "absent")}
	for i, err := range []error{
		second(client.Take(ctx, -1)), second(client.UUID7(ctx, -1)), second(client.Tokens(ctx, -1, 32, "")),
		second(client.NextToken(ctx, 32, "runes")), second(client.Tokens(ctx, 1, 0, "")), second(client.Tokens(ctx, 1, 256, "")),
		second(client.NextInSequence(ctx, "a b")), second(client.NextKey(ctx, "")),
	} {
		if !errors.Is(err, ErrBadRequest) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}

func TestDialErrorsNameTheRemedy(t *testing.T) {
	for cause, remedy := range map[error]string{
		syscall.ENOENT: "IDGEN_SOCKET", syscall.ECONNREFUSED: "idgen serve", syscall.EACCES: "--socket-mode", syscall.EAGAIN: "overloaded",
	} {
		err := dialError("/some.sock", cause)
		if !errors.Is(err, ErrConnection) || !errors.Is(err, cause) || !strings.Contains(err.Error(), "/some.sock") || !strings.Contains(err.Error(), remedy) {
			t.Errorf("got %v, want the path and %q", err, remedy)
		}
	}
}

func TestBinaryIDsAreStringsInJSON(t *testing.T) {
	got, err := json.Marshal([]any{UUID{0: 0xab, 15: 1}, ObjectID{0: 0xab, 11: 1}})
	if want := `["ab000000-0000-0000-0000-000000000001","ab0000000000000000000001"]`; string(got) != want || err != nil {
		t.Fatalf("got %s, %v", got, err)
	}
}

func TestBinaryIDsComeBackFromJSON(t *testing.T) {
	type record struct {
		U UUID
		O ObjectID
	}
	want := record{UUID{0: 0xab, 15: 1}, ObjectID{0: 0xab, 11: 1}}
	var got record
	text := `{"U":"AB000000-0000-0000-0000-000000000001","O":"ab0000000000000000000001"}`
	if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
		t.Fatalf("got %v, %v", got, err)
	}
	for _, bad := range []string{
		`{"U":""}`, `{"U":"ab0000000-000-0000-0000-000000000001"}`, `{"U":"xb000000-0000-0000-0000-000000000001"}`,
		`{"O":"ab"}`, `{"O":"ab000000000000000000000100"}`, `{"O":"xb0000000000000000000001"}`,
	} {
		if err := json.Unmarshal([]byte(bad), &got); err == nil || got != want {
			t.Errorf("%s gave %v, %v", bad, got, err)
		}
	}
}

func FuzzReplyBodies(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00abcdef\nghijkl\n"))
	f.Add([]byte("machine=1\nlayout=time:41,counter:9\nepoch_ms=0\ntick_ms=1\nmax_age_ms=10\n"))
	f.Add([]byte("layout=time:41,counter:9\nepoch_ms=0\ntick_ms=0\nmax_age_ms=10\n"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if keys, err := appendKeys(nil, body, 2); err == nil {
			lines := ""
			for _, key := range keys {
				lines += key.Text + "\n"
			}
			if len(keys) > 2 || lines != string(body[8:]) {
				t.Fatalf("got the keys %v", keys)
			}
		}
		if info, err := parseInfo(string(body)); err == nil {
			if decoded, err := info.Layout.Decode(0); err != nil || !decoded.Time.Equal(info.Layout.Epoch) {
				t.Fatalf("%+v decodes 0 as %v, %v", info, decoded, err)
			}
		}
	})
}
