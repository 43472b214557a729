package cli_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

type value struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Machine   int       `json:"machine"`
	ExpiresAt time.Time `json:"expires_at"`
}

// wantLines checks that an output is count different lines that match a pattern.
func wantLines(t *testing.T, output string, count int, pattern string) []string {
	t.Helper()
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	matcher := regexp.MustCompile("^" + pattern + "$")
	if i := slices.IndexFunc(lines, func(line string) bool { return !matcher.MatchString(line) }); i >= 0 {
		t.Fatalf("%q does not match %s", lines[i], pattern)
	}
	if different := len(slices.Compact(slices.Sorted(slices.Values(lines)))); different != count || len(lines) != count {
		t.Fatalf("got %d lines, %d of them different, want %d", len(lines), different, count)
	}
	return lines
}

func TestNextDecodeAndBoundsUseTheDaemonsLayout(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t, "--layout", "snowflake", "--epoch", "2020-01-01", "--tick", "2ms", "--machines", "37")
	before := time.Now()
	ids := rising(t, d.Run("next", "-n", "70001"), 70001)
	last := parseJSON[value](t, d.Run("next", "--json"))
	decoded := parseJSON[value](t, d.Exec(harness.Command{Args: []string{"decode", "--json"}, Stdin: last.ID}).Stdout)
	if decoded.ID != last.ID || decoded.Machine != 37 || decoded.Time.Before(before.Add(-time.Second)) || decoded.Time.After(time.Now()) {
		t.Errorf("%s decodes to %+v", last.ID, decoded)
	}
	bounds := rising(t, d.Run("bounds", before.Add(-time.Second).Format(time.RFC3339Nano), "now"), 2)
	if ids[0] < bounds[0] || ids[70000] > bounds[1] {
		t.Errorf("%d to %d is outside %d", ids[0], ids[70000], bounds)
	}
	wantText(t, d.Run("layout"), "time:41,machine:10,counter:12", "ticks of 2ms since 2020-01-01")

	ahead := func(by time.Duration) string {
		return strings.Fields(d.Run("bounds", time.Now().Add(by).Format(time.RFC3339Nano)))[1]
	}
	soon := ahead(700 * time.Millisecond)
	rising(t, soon+"\n"+d.Run("next", "--after", soon, "-n", "3"), 4)
	wantFailure(t, d.Try("next", "--after", ahead(time.Hour), "--timeout", "2s"), 1, "CLOCK")
	wantFailure(t, d.Try("next", "--shard", "1"), 1, "UNSUPPORTED")
}

func TestUnsignedIDsPrintInFull(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t, "--epoch", "1980-01-01", "--unsigned")
	id := rising(t, d.Run("next"), 1)[0]
	if id < 1<<63 {
		t.Fatalf("%d does not use the sign bit", id)
	}
	wantText(t, d.Run("decode", "--", strconv.FormatInt(int64(id), 10)), fmt.Sprint(id))
}

func TestUUIDsObjectIDsAndTokens(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	const uuid = `[0-9a-f]{8}-[0-9a-f]{4}-%d[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`
	if !slices.IsSorted(wantLines(t, d.Run("uuid", "-n", "5000"), 5000, fmt.Sprintf(uuid, 7))) {
		t.Error("version 7 UUIDs do not rise")
	}
	wantLines(t, d.Run("uuid", "--v4", "-n", "3"), 3, fmt.Sprintf(uuid, 4))
	wantLines(t, d.Run("objectid", "-n", "3"), 3, `[0-9a-f]{24}`)
	wantLines(t, d.Run("token"), 1, `[0-9A-Za-z]{32}`)
	wantLines(t, d.Run("token", "-n", "9", "--length", "16", "--alphabet", "digits"), 9, `\d{16}`)
	for line := range strings.Lines(d.Run("token", "-n", "20", "--length", "128", "--alphabet", "printable", "--json")) {
		wantLines(t, parseJSON[value](t, line).ID, 1, `[!-~]{128}`)
	}
	wantFailure(t, d.Try("token", "--alphabet", "hex"), 2, "base62")
}

func TestSequences(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	wantFailure(t, d.Try("sequence", "next", "orders"), 1, "NOT_FOUND", "orders")
	create := []string{"sequence", "create", "orders", "--start", "0100", "--stride", "2", "--block", "1", "--max", "504"}
	wantText(t, d.Run(create...), "NAME NEXT START STRIDE BLOCK MAX USED FREE orders 100 100 2 1 504 0 203")
	wantOutput(t, d.Run("sequence", "next", "orders", "-n", "3"), "100\n102\n104\n")
	if again := d.Try(create...); again.Code != 0 || !strings.Contains(again.Stderr, "exists already") {
		t.Errorf("creating it again gave %+v", again)
	}
	wantFailure(t, d.Try("sequence", "create", "orders"), 2, "orders")
	wantText(t, d.Run("sequence", "advance", "orders", "500"), "orders 502")
	if last := d.Try("sequence", "next", "orders", "-n", "3"); last.Stdout != "502\n504\n" || last.Code != 1 {
		t.Errorf("asking for one too many gave %+v", last)
	}
	wantFailure(t, d.Try("sequence", "next", "orders"), 1, "EXHAUSTED")

	d.Run("sequence", "create", "users")
	wantText(t, d.Run("sequence", "show"), "orders none", "users 1 1 1 auto 9223372036854775807")
	if one := parseJSON[protocol.Sequence](t, d.Run("sequence", "show", "orders", "--json")); one.Max != 504 || one.Free != 0 {
		t.Errorf("got %+v", one)
	}
	if ids := rising(t, d.Run("sequence", "next", "users", "-n", "10000"), 10000); ids[9999] != 10000 {
		t.Errorf("the 10,000th value is %d", ids[9999])
	}
}

func TestKeys(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	wantText(t, d.Run("keys", "create", "links", "--prefix", "p"), "links p base64url 6 8 - - 0 0 68719476736")
	wantLines(t, d.Run("keys", "next", "links", "-n", "5000"), 5000, `p[\w-]{6}`)
	wantLines(t, d.Run("keys", "next", "links", "--json"), 1, `\{"id":"p[\w-]{6}"\}`)

	wantText(t, d.Run("keys", "create", "shares", "--prefix", "t", "--ttl", "30d", "--quarantine", "1h", "--alphabet", "base32"), "base32 6 8 30d 1h")
	key := parseJSON[value](t, d.Run("keys", "next", "shares", "--json"))
	if life := time.Until(key.ExpiresAt); life < 719*time.Hour || life > 721*time.Hour {
		t.Errorf("%+v lives for %v", key, life)
	}

	wantText(t, d.Try("keys", "create", "ranges", "--length", "5").Stderr, "warning:", "links")
	keys := wantLines(t, d.Run("keys", "next", "ranges", "--expand", "-n", "2"), 128, `[\w-]{6}`)
	if keys[63] != keys[0][:5]+"_" || keys[64][:5] == keys[0][:5] {
		t.Errorf("the ranges are %s to %s, and from %s", keys[0], keys[63], keys[64])
	}
	if all := parseJSON[protocol.Pools](t, d.Run("keys", "show", "--json")); len(all.Pools) != 3 {
		t.Errorf("got %+v", all)
	}
	wantFailure(t, d.Try("keys", "create", "pins", "--alphabet", "digits", "--length", "4"), 2, "only 10000 keys")
	wantFailure(t, d.Try("keys", "show", "pins"), 1, "NOT_FOUND")
}

func TestBench(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	result := parseJSON[map[string]float64](t, d.Run("bench", "--duration", "100ms", "-c", "3", "--batch", "500", "--json"))
	if issued := d.Metric(`idgen_issued_total{kind="id"}`); result["ids"] != issued || issued < 1500 {
		t.Errorf("the daemon issued %v, and bench says %v", issued, result)
	}
	wantText(t, d.Run("bench", "--duration", "100ms"), "a second", "no duplicate")
}
