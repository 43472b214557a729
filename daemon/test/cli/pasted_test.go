package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

const (
	pastedID    = "259599712345088189"
	decodedLine = pastedID + " 2026-12-25T04:18:17.276Z machine=251 thread=0 counter=189\n"
)

func TestDecodeFindsTheIDInWhatPeoplePaste(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	decode := func(text string, flags ...string) harness.Result {
		return d.Exec(harness.Command{Args: append([]string{"decode"}, flags...), Stdin: strings.ReplaceAll(text, "$ID", pastedID)})
	}
	for _, text := range []string{
		"order_id,name\n$ID,Ann\n", `{"id":"$ID","qty":3}`, d.Run("decode", "--json", pastedID), ",id\n0,$ID\n",
		"long id = $IDL;", "259_599_712_345_088_189", "10:00:01 INFO saved order=$ID in 3 ms",
		" id | name\n----+------\n $ID | Ann\n(1 row)\n",
	} {
		if result := decode(text); result != (harness.Result{Stdout: decodedLine}) {
			t.Errorf("%q gives %+v", text, result)
		}
	}
	const ambiguous = "order_id,customer_id\n259599712345099999,$ID\n"
	wantFailure(t, decode(ambiguous), 2, `--column; the choices are ["order_id" "customer_id"]`)
	wantOutput(t, decode(ambiguous, "--column", "customer_id").Stdout, decodedLine)
	summed := decode("id,amount\n$ID,10\nTotal,10\n")
	wantText(t, summed.Stderr, "line 3: this row is a summary")
	if summed.Code != 0 || summed.Stdout != decodedLine {
		t.Errorf("a row of totals gives %+v", summed)
	}

	wantText(t, d.Run("decode", "01FWHE4YDGFK1SHH6W1G60EECF"), "2022-02-22T19:22:22.000Z kind=ulid")
	wantText(t, d.Run("decode", "1EC9414C-232A-6B00-B3C8-9F6BDECED846"), "2022-02-22T19:22:22.000Z kind=uuid version=6")
}

func TestDecodeDoubtsOnlyWhatIsDoubtful(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	// Under the default epoch this ID is of 2029. The later epoch keeps the test true after that.
	foreign := d.Try("decode", "--epoch", "2076-01-01", "1050118621198921728")
	wantText(t, foreign.Stderr, "the layout or epoch is probably wrong", "2018-10-10 under --layout twitter")
	own := d.Exec(harness.Command{Args: []string{"decode"}, Stdin: d.Run("next", "-n", "10000")})
	if foreign.Code != 0 || own.Code != 0 || own.Stderr != "" || strings.Count(own.Stdout, "\n") != 10000 {
		t.Errorf("got %+v, and %.300v", foreign, own)
	}
}

func TestTimesAreReadAlikeEverywhere(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	want := d.Run("bounds", "2026-03-01T08:00:00Z")
	for _, text := range []string{"2026-03-01T09:00:00+0100", "2026-03-01 09:00:00+01", "2026-03-01 08:00:00 UTC", "Sun, 01 Mar 2026 08:00:00 GMT"} {
		wantOutput(t, d.Run("bounds", text), want)
		wantText(t, d.Run("layout", "thread", "--json", "--epoch", text), `"epoch_ms":1772352000000`)
		wantText(t, d.Run("serve", "--check", "--epoch", text), "valid")
	}
	wantFailure(t, d.Try("bounds", "01/03/2026"), 2, "is not a time", "a date (2026-03-01)")
	wantFailure(t, d.Try("serve", "--check", "--epoch", "2026-03-01 09:00 CST"), 2, "is not a time", "2026-03-01 09:00+01:00")
}

func TestALayoutThatHasEndedIsRefusedBeforeAnythingIsStored(t *testing.T) {
	t.Parallel()
	fleet := harness.SharedConsul(t).NewFleet()
	d := harness.NewDaemon(t, fleet.Flags("--epoch", "0")...)
	wantFailure(t, d.Try("serve", "--check", "--epoch", "0"), 2, "--epoch", "2004-11-03")
	wantFailure(t, d.StartAndWait(), 2, "--epoch", "2004-11-03")
	if stored := fleet.Records(""); len(stored) > 0 {
		t.Errorf("the store has %s", stored[0].Key)
	}
	d.Flags = fleet.Flags()
	d.Start().WaitReady()
}

func TestSettingsAreReadAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	file := writeFile(t, d, "idgen.toml", "store = \"CONSUL\"\nlog-level = \"Debug\"\nmachines = \"0–9\"\nlease-ttl = \"90 seconds\"\nmax-connections = \"16,384\"\n")
	wantText(t, d.Run("serve", "--check", "--config", file), "valid")
	for line, want := range map[string]string{
		"serve --check --tick 10": "write 10ms", "layout --tick 10": "write 10ms", "serve --check --lease-ttl 30": "write 30s",
		"serve --check --reservation 12": "write 12h", "keys create links --ttl 30": "write 30d", "status --timeout 500": "write 500ms",
	} {
		wantFailure(t, d.Try(strings.Fields(line)...), 2, want)
	}
}

func TestLayoutSaysHowEvenlyIDsSpread(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	wantText(t, d.Run("layout", "thread"), "id % n is even up to n = 1,024")
	wantText(t, d.Run("layout", "sonyflake"), "warning: id % n is uneven")
}

func TestFilesThatWouldTakeLongToReadAreRefused(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	var manyKeys strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&manyKeys, "k%d=1\n", i)
	}
	for text, want := range map[string]string{
		strings.Repeat("a.", 500_000) + "a = 1":            "over 8 dotted parts",
		"[" + strings.Repeat("a.", 500_000) + "a]":         "over 8 dotted parts",
		"a = {" + strings.Repeat("a.", 500_000) + "a = 1}": "over 8 dotted parts",
		"a = " + strings.Repeat("[", 500_000):              "idgen.toml:1",
		manyKeys.String():                                  "over 20000 keys",
	} {
		file := writeFile(t, d, "idgen.toml", text)
		wantFailure(t, d.Try("serve", "--check", "--config", file), 2, want)
		wantFailure(t, d.Try("apply", file), 2, want)
	}
	wantFailure(t, d.Try("serve", "--check", "--config", "/dev/zero"), 2, "/dev/zero")
	wantFailure(t, d.Try("apply", "/dev/zero"), 2, "/dev/zero")
}
