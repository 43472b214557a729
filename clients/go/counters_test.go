package idgen

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"example.com/idgen/protocol"
)

func TestACallersOwnDeadlineMarksNoCounter(t *testing.T) {
	client := clientOf(t, always(protocol.Store, nil))
	var err error
	for patience := 20 * time.Millisecond; !errors.Is(err, ErrStore) && patience < client.Timeout; patience *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		_, err = client.NextInSequence(ctx, "orders")
		cancel()
	}
	if !errors.Is(err, ErrStore) || len(client.counters.failing) > 0 {
		t.Fatalf("got %v, and the marks %v", err, client.counters.failing)
	}
}

func TestCountersLeaveABoundedTrace(t *testing.T) {
	client := clientOf(t, counting(1))
	for i := range mostFailing + 1 {
		if _, err := client.NextInScope(t.Context(), "orders", fmt.Sprint(i)); err != nil {
			t.Fatal(err)
		}
		client.counters.markFailing(counter{protocol.OpKeys, fmt.Sprint(i)})
	}
	if active, failing := len(client.counters.active), len(client.counters.failing); active != 0 || failing != 1 {
		t.Fatalf("%d counters are active, and %d failing", active, failing)
	}
}
