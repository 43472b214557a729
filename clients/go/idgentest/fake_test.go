package idgentest_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/clients/go/idgentest"
	"example.com/idgen/protocol/layout"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestIDsRiseAndCarryThePresentTime(t *testing.T) {
	for _, preset := range layout.Presets()[:7] {
		ctx := t.Context()
		client := idgentest.NewWithLayout(t, must(idgen.ParseLayout(preset))).Client()
		before := time.Now()
		ids := []int64{must(client.Next(ctx))}
		lowest, highest, err := must(client.Layout(ctx)).Bounds(before, time.Now())
		if err != nil || uint64(ids[0]) < lowest || uint64(ids[0]) > highest {
			t.Errorf("%s: %d is not from %d to %d: %v", preset, ids[0], lowest, highest, err)
		}
		ids = append(ids, must(client.Take(ctx, 10000))...)
		ahead := ids[10000] + 1<<40
		ids = append(ids, ahead, must(client.After(ctx, ahead)), must(client.Next(ctx)))
		if !slices.IsSorted(ids) || len(slices.Compact(ids)) != 10004 {
			t.Errorf("%s: the IDs do not rise strictly", preset)
		}
	}
}

func TestEachSequenceAndScopeCountsFromOne(t *testing.T) {
	ctx, client := t.Context(), idgentest.New(t).Client()
	got := fmt.Sprint(must(client.Sequence(ctx, "a", 2)), must(client.NextInSequence(ctx, "b")),
		must(client.NextInScope(ctx, "c", "x")), must(client.NextInScope(ctx, "c", "y")), must(client.NextInSequence(ctx, "a")))
	if got != "[1 2] 1 1 1 3" {
		t.Error(got)
	}
}

func TestOtherValuesAreWellFormedAndDistinct(t *testing.T) {
	ctx, client := t.Context(), idgentest.New(t).Client()
	for shape, draw := range map[string]func() any{
		`^\w{6}$`:                      func() any { return must(client.NextKey(ctx, "links")).Text },
		`^\w{8}-\w{4}-4\w{3}-[89ab].*`: func() any { return must(client.NextUUID4(ctx)) },
		`^\w{8}-\w{4}-7\w{3}-[89ab].*`: func() any { return must(client.NextUUID7(ctx)) },
		`^[0-9a-f]{24}$`:               func() any { return must(client.NextObjectID(ctx)) },
		`^\d{20}$`:                     func() any { return must(client.NextToken(ctx, 20, "digits")) },
	} {
		first, second := draw(), draw()
		if first == second || !regexp.MustCompile(shape).MatchString(fmt.Sprint(first)) {
			t.Errorf("got %v and %v, want two of %s", first, second, shape)
		}
	}
	if tokens := must(client.Tokens(ctx, 10000, 128, "")); len(tokens) != 10000 {
		t.Errorf("got %d tokens", len(tokens))
	}
	if _, err := client.NextToken(ctx, 32, "runes"); !errors.Is(err, idgen.ErrBadRequest) {
		t.Errorf("an unknown alphabet gave %v", err)
	}
}

func TestShardsNeedALayoutWithThem(t *testing.T) {
	ctx := t.Context()
	if _, err := idgentest.New(t).Client().NextInShard(ctx, 5); !errors.Is(err, idgen.ErrUnsupported) {
		t.Errorf("the default layout gave %v", err)
	}
	client := idgentest.NewWithLayout(t, must(idgen.ParseLayout("instagram"))).Client()
	if decoded := must(client.Decode(ctx, must(client.NextInShard(ctx, 5)))); decoded.Fields["shard"] != 5 {
		t.Errorf("got %+v", decoded)
	}
	if _, err := client.NextInShard(ctx, 8192); !errors.Is(err, idgen.ErrNotFound) {
		t.Errorf("a shard beyond the layout gave %v", err)
	}
}

func TestFailLastsUntilItIsLifted(t *testing.T) {
	ctx, fake := t.Context(), idgentest.New(t)
	must(fake.Client().Next(ctx))
	fake.Fail(idgen.ErrExhausted)
	if _, err := fake.Client().Next(ctx); !errors.Is(err, idgen.ErrExhausted) || must(fake.Client().Info(ctx)).Ready {
		t.Errorf("got %v, or the fake is still ready", err)
	}
	fake.Fail(nil)
	must(fake.Client().Next(ctx))
}

func TestAClientThatIsNeverClosedFindsTheFakeAndLeavesNoGoroutine(t *testing.T) {
	t.Setenv("IDGEN_SOCKET", idgentest.New(t).Socket())
	var client idgen.Client
	if info := must(client.Info(t.Context())); info.Values["version"] != "fake" {
		t.Errorf("got %+v", info)
	}
}
