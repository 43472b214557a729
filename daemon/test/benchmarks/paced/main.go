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

// A call makes one value. It returns an ID, which must rise, or else unordered.
type call func() (int64, error)

const unordered = -1

// generator is a source of values, and the times of its calls in nanoseconds.
type generator struct {
	next    call
	last    int64
	samples []float64
}

func made[T any](_ T, err error) (int64, error) { return unordered, err }

// calls returns the client's call for a kind of work, and its peer's.
func calls(client *idgen.Client, work string) (ours, theirs call) {
	switch work {
	case "id":
		node, _ := snowflake.NewNode(1) // which fails only for a number out of range
		return func() (int64, error) { return client.Next(context.Background()) }, func() (int64, error) { return node.Generate().Int64(), nil }
	case "uuid4":
		return func() (int64, error) { return made(client.NextUUID4(context.Background())) }, func() (int64, error) { return made(uuid.NewRandom()) }
	case "uuid7":
		return func() (int64, error) { return made(client.NextUUID7(context.Background())) }, func() (int64, error) { return made(uuid.NewV7()) }
	case "objectid":
		return func() (int64, error) { return made(client.NextObjectID(context.Background())) }, func() (int64, error) { return made(bson.NewObjectID(), nil) }
	case "token": // of the same length and bits as the peer's
		return func() (int64, error) { return made(client.NextToken(context.Background(), 26, "base32")) }, func() (int64, error) { return made(rand.Text(), nil) }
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
	ours.next, theirs.next = calls(&client, work)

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
		id, err := g.next()
		if err != nil || id != unordered && id <= g.last {
			log.Fatalf("after %d came %d and the error %v", g.last, id, err)
		}
		g.last = id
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
