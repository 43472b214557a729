// Command paced times rare calls of the Go client beside those of bwmarrin/snowflake. It takes the arguments of the
// other clients' benchmark programs, which daemon/test/conformance/README.md describes, and prints bwmarrin as the UUID.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/snowflake"

	idgen "example.com/idgen/clients/go"
)

// generator is a source of IDs, and the times of its calls in nanoseconds.
type generator struct {
	next    func() (int64, error)
	last    int64
	samples []float64
}

func main() {
	var warmUp, seconds, intervalMS float64
	var burst int
	if _, err := fmt.Sscanf(strings.Join(os.Args[1:], " "), "paced %g %g %g %d", &warmUp, &seconds, &intervalMS, &burst); err != nil {
		log.Fatalf("usage: paced paced WARM_SECONDS SECONDS INTERVAL_MS BURST (%v)", err)
	}
	node, err := snowflake.NewNode(1)
	if err != nil {
		log.Fatal(err)
	}
	var client idgen.Client
	defer client.Close()
	ours := &generator{next: func() (int64, error) { return client.Next(context.Background()) }}
	theirs := &generator{next: func() (int64, error) { return node.Generate().Int64(), nil }}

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
		if err != nil || id <= g.last {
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
