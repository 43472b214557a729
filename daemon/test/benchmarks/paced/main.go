// Command paced times rare calls of the Go client beside those of its peer. It takes the arguments of the other clients'
// benchmark programs, which daemon/test/conformance/README.md describes.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	idgen "example.com/idgen/clients/go"
)

// generator is a source of values, and the times of its calls in nanoseconds.
type generator struct {
	call    func() error
	samples []float64
}

// rising returns a call of next that fails unless the IDs rise.
func rising(next func() (int64, error)) func() error {
	var last int64
	return func() error {
		id, err := next()
		if err == nil && id <= last {
			err = fmt.Errorf("after %d came %d", last, id)
		}
		last = id
		return err
	}
}

// keeping returns a call of next whose value the compiler cannot drop.
func keeping[T any](next func() (T, error)) func() error {
	kept := new(T)
	return func() (err error) {
		*kept, err = next()
		return err
	}
}

// calls returns the client's call for a kind of work, and its peer's.
func calls(client *idgen.Client, work string) (ours, theirs func() error) {
	ctx := context.Background()
	switch work {
	case "id":
		node, err := snowflake.NewNode(1)
		return rising(func() (int64, error) { return client.Next(ctx) }), rising(func() (int64, error) { return node.Generate().Int64(), err })
	case "uuid4":
		return keeping(func() (idgen.UUID, error) { return client.NextUUID4(ctx) }), keeping(uuid.NewRandom)
	case "uuid7":
		return keeping(func() (idgen.UUID, error) { return client.NextUUID7(ctx) }), keeping(uuid.NewV7)
	case "objectid":
		return keeping(func() (idgen.ObjectID, error) { return client.NextObjectID(ctx) }), keeping(func() (bson.ObjectID, error) { return bson.NewObjectID(), nil })
	case "token": // of the same length and bits as the peer's
		return keeping(func() (string, error) { return client.NextToken(ctx, 26, "base32") }), keeping(func() (string, error) { return rand.Text(), nil })
	}
	log.Fatalf("%q is no kind of work; use id, uuid4, uuid7, objectid or token", work)
	return nil, nil
}

func main() {
	var warmUp, seconds, intervalMS float64
	var burst int
	var work string
	if _, err := fmt.Sscanf(strings.Join(os.Args[1:], " ")+" id", "paced %g %g %g %d %s", &warmUp, &seconds, &intervalMS, &burst, &work); err != nil {
		log.Fatalf("usage: paced paced WARM_SECONDS SECONDS INTERVAL_MS BURST [WORK] (%v)", err)
	}
	var client idgen.Client
	defer client.Close()
	ours, theirs := new(generator), new(generator)
	ours.call, theirs.call = calls(&client, work)

	for start := time.Now(); time.Since(start).Seconds() < warmUp+seconds || len(ours.samples) == 0; {
		counts := time.Since(start).Seconds() >= warmUp
		for _, g := range []*generator{ours, theirs} {
			time.Sleep(time.Duration(intervalMS / 2 * float64(time.Millisecond)))
			took := g.time(burst)
			if counts {
				g.samples = append(g.samples, float64(took)/float64(burst))
			}
		}
	}
	fmt.Printf("{%s,%s}\n", ours.summary("idgen"), theirs.summary("uuid"))
}

func (g *generator) time(calls int) time.Duration {
	start := time.Now()
	for range calls {
		if err := g.call(); err != nil {
			log.Fatal(err)
		}
	}
	return time.Since(start)
}

func (g *generator) summary(name string) string {
	slices.Sort(g.samples)
	var sum float64
	for _, sample := range g.samples {
		sum += sample
	}
	return fmt.Sprintf(`"%[1]s_median_ns":%[2]g,"%[1]s_mean_ns":%[3]g`, name, g.samples[len(g.samples)/2], sum/float64(len(g.samples)))
}
