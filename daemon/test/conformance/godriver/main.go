// Command godriver puts the Go client under the conformance suite, as ../README.md describes.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	_ "unsafe" // for go:linkname

	idgen "example.com/idgen/clients/go"
)

// Go's clock cannot be replaced from outside a process, so the driver reaches into the client.
//
//go:linkname clocks example.com/idgen/clients/go.clocks
var clocks struct {
	wallOffset atomic.Int64
	_          time.Time
}

var client = new(idgen.Client)

func main() {
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, 1<<20)
	for input.Scan() {
		values, err := run(client, strings.Split(input.Text(), " "))
		if err != nil {
			fmt.Println("error", kind(err), strings.ReplaceAll(err.Error(), "\n", " "))
		} else {
			fmt.Println("ok", strings.Join(values, " "))
		}
	}
}

func kind(err error) string {
	refusal, refused := errors.AsType[*idgen.Error](err)
	switch {
	case refused:
		return refusal.Status.String()
	case errors.Is(err, errArgument):
		return "ARGUMENT"
	case errors.Is(err, idgen.ErrProtocol):
		return "PROTOCOL"
	case errors.Is(err, idgen.ErrConnection):
		return "CONNECTION"
	case errors.Is(err, context.DeadlineExceeded):
		return "TIMEOUT"
	}
	return "UNTYPED"
}

func run(c *idgen.Client, words []string) ([]string, error) {
	ctx := context.Background()
	number := func(i int) uint64 {
		value, err := strconv.ParseUint(words[i], 10, 64)
		if err != nil {
			panic(err)
		}
		return value
	}
	count := func(i int) int { return int(number(i)) }
	switch words[0] {
	case "open":
		client = &idgen.Client{
			Timeout: time.Duration(count(1)) * time.Millisecond,
			MaxAge:  time.Duration(count(2)) * time.Millisecond,
			Socket:  strings.Join(words[3:], " "),
		}
		if client.MaxAge == 0 {
			client.MaxAge = idgen.NoPrefetch
		}
		return nil, c.Close()
	case "clock":
		offset, err := time.ParseDuration(words[1] + "ms")
		clocks.wallOffset.Store(int64(offset))
		return nil, err
	case "next":
		return one(c.NextUint64(ctx))
	case "after":
		return one(c.AfterUint64(ctx, number(1)))
	case "take":
		return all(c.TakeUint64(ctx, count(1)))
	case "shard":
		return all(c.ShardIDsUint64(ctx, uint32(number(1)), count(2)))
	case "scoped":
		return all(c.ScopedSequence(ctx, words[1], words[2], count(3)))
	case "sequence":
		return all(c.Sequence(ctx, words[1], count(2)))
	case "keys":
		return keys(c.Keys(ctx, words[1], count(2)))
	case "uuid4":
		return all(c.UUID4(ctx, count(1)))
	case "uuid7":
		return all(c.UUID7(ctx, count(1)))
	case "objectid":
		return all(c.ObjectIDs(ctx, count(1)))
	case "tokens":
		return all(c.Tokens(ctx, count(1), count(2), strings.TrimPrefix(words[3], "-")))
	case "info":
		return info(c.Info(ctx))
	case "decode":
		return fields(c.DecodeUint64(ctx, number(1)))
	case "bounds":
		l, err := c.Layout(ctx)
		if err != nil {
			return nil, err
		}
		return use(l, words)
	case "layout":
		return offline(words[1:])
	case "repeat":
		return repeat(c, count(1), words[2:])
	case "parallel":
		return parallel(c, count(1), words[2:])
	case "copy":
		return run(copyOf(c), words[1:])
	case "background":
		go func() { _, _ = run(c, words[1:]) }()
		return nil, nil
	}
	panic("unknown command " + words[0])
}

// copyOf copies a client by value, in a way that go vet does not notice.
func copyOf[T any](original *T) *T { return new(*original) }

// errArgument marks the errors of a Layout, which can have no other cause.
var errArgument = errors.New("bad argument")

func offline(words []string) ([]string, error) {
	l, err := idgen.ParseLayout(strings.ReplaceAll(words[0], "_", " "))
	if words[1] != "-" {
		l.Epoch = time.UnixMilli(signed(words[1]))
	}
	if words[2] != "-" {
		l.Tick = time.Duration(signed(words[2])) * time.Millisecond
	}
	l.Unsigned = words[3] == "true"
	var values []string
	if err = errors.Join(err, l.Validate()); err == nil {
		values, err = use(l, words[4:])
	}
	if err != nil {
		return nil, errors.Join(errArgument, err)
	}
	return values, nil
}

func use(l idgen.Layout, command []string) ([]string, error) {
	if command[0] == "decode" {
		id, _ := strconv.ParseUint(command[1], 10, 64)
		return fields(l.Decode(id))
	}
	lowest, highest, err := l.Bounds(time.UnixMilli(signed(command[1])), time.UnixMilli(signed(command[2])))
	return all([]uint64{lowest, highest}, err)
}

func signed(word string) int64 {
	value, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		panic(err)
	}
	return value
}

func repeat(c *idgen.Client, times int, command []string) (values []string, _ error) {
	for range times {
		more, err := run(c, command)
		if err != nil {
			return nil, err
		}
		values = append(values, more...)
	}
	return values, nil
}

func parallel(c *idgen.Client, tasks int, command []string) ([]string, error) {
	results, errs := make([]string, tasks), make([]error, tasks)
	var group sync.WaitGroup
	for i := range tasks {
		group.Go(func() {
			values, err := run(c, command)
			results[i], errs[i] = strings.Join(values, " "), err
		})
	}
	group.Wait()
	return []string{strings.Join(results, " / ")}, errors.Join(errs...)
}

func one(id uint64, err error) ([]string, error) { return all([]uint64{id}, err) }

func all[T any](items []T, err error) (values []string, _ error) {
	for _, item := range items {
		values = append(values, fmt.Sprint(item))
	}
	return values, err
}

func keys(keys []idgen.Key, err error) (values []string, _ error) {
	for _, key := range keys {
		values = append(values, fmt.Sprintf("%s@%d", key.Text, max(key.Expires.UnixMilli(), 0)))
	}
	return values, err
}

func fields(decoded idgen.Decoded, err error) ([]string, error) {
	values := []string{fmt.Sprint(decoded.Time.UnixMilli())}
	for name, value := range decoded.Fields {
		values = append(values, fmt.Sprintf("%s=%d", name, value))
	}
	return values, err
}

func info(i idgen.Info, err error) ([]string, error) {
	text := fmt.Sprintf("version=%s\tready=%t\treason=%s\tlayout=%s\tepoch_ms=%d\ttick_ms=%d\tmax_age_ms=%d\tunsigned=%t\tstore=%s",
		i.Version, i.Ready, i.Reason, i.Layout, i.Layout.Epoch.UnixMilli(), i.Layout.Tick.Milliseconds(),
		i.MaxAge.Milliseconds(), i.Layout.Unsigned, i.Store)
	if i.Machine != nil {
		text += fmt.Sprintf("\tmachine=%d", *i.Machine)
	}
	return []string{text}, err
}
