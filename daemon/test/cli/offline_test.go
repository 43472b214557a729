package cli_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestWrongUsageExitsWith2AndNamesTheRemedy(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	for line, want := range map[string]string{
		"":                                     "name a command",
		"sevre --check":                        "did you mean serve?",
		"--vresion":                            "did you mean --version?",
		"--sokcet x status":                    "did you mean --socket?",
		"help sevre":                           "did you mean serve?",
		"help keys craete":                     "did you mean create?",
		"sequence":                             "advance, create, delete, next, set, show",
		"keys craete links":                    "did you mean create?",
		"completion zhs":                       "did you mean zsh?",
		"serve --check --lease-tl 5s":          "did you mean --lease-ttl?",
		"serve --check -layout js53":           "did you mean --layout?",
		"serve --check --spread false":         "--name=false",
		"next -n 0":                            "from 1 to",
		"next 5":                               "one argument too many",
		"next --after 1.05E+18":                "--after",
		"next --after 1 --shard 2":             "do not go together",
		"token --length 272":                   "from 16 to 128",
		"sequence create a//b":                 "not a valid name",
		"sequence show ../x":                   "not a valid name",
		"sequence advance orders":              "advance {NAME VALUE",
		"sequence advance orders many":         "not a whole number",
		"keys next " + strings.Repeat("k", 99): "not a valid name",
		"keys create links --ttl 30":           "has no unit",
		"keys create links --ttl 1us":          "milliseconds",
		"decode --layout snowflak 1":           "use one of thread, snowflake",
		"decode --epoch 2026 1":                "--epoch",
		"decode --tick 2s 1":                   "from 1ms to 1s",
		"decode -5":                            "put -- before it",
		"bounds yesterday":                     "not a time",
		"bounds --layout thread 2020-01-01":    "the layout lasts from 2026",
		"export --state-dir x":                 "go with --retire",
		"import":                               "give the whole output",
	} {
		wantFailure(t, d.Try(strings.Fields(line)...), 2, want)
	}
}

func TestAnAbsentDaemonIsAFailureThatNamesTheSocket(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	for _, line := range []string{"status", "top", "machines", "export", "recover", "keys show", "next", "uuid", "bench"} {
		wantFailure(t, d.Try(append(strings.Fields(line), "--timeout", "500ms")...), 1, d.Socket)
	}
	other := filepath.Join(d.Dir, "other.sock")
	wantFailure(t, d.Try("--socket", other, "status"), 1, other, "idgen serve")
}

func TestTheTimeoutVariableSetsTheUsualDefault(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	try := func(value, line string) harness.Result {
		return d.Exec(harness.Command{Args: strings.Fields(line), Env: []string{"IDGEN_TIMEOUT=" + value}})
	}
	for _, line := range []string{"next", "status", "keys show"} {
		wantFailure(t, try("1m", line), 2, `IDGEN_TIMEOUT is "1m"`, "250ms")
	}
	wantFailure(t, try("1m", "status --timeout 100ms"), 1, d.Socket)
	wantFailure(t, try("1m", "export"), 1, d.Socket)

	// A socket that accepts and never answers makes a command wait out its timeout, and name it.
	silent, err := new(net.ListenConfig).Listen(t.Context(), "unix", d.Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	wantFailure(t, try("0.25s", "status"), 1, "250ms")
	wantFailure(t, try("0.25s", "bounds now"), 1, "250ms")
	wantFailure(t, try("1m", "bounds now"), 2, `IDGEN_TIMEOUT is "1m"`)
}

func TestDecodeGivesTheKnownAnswers(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	for line, want := range map[string]string{
		"--layout snowflake 4194304000151557":  `"time":"2026-01-12T13:46:40Z","machine":37,"counter":5}`,
		"--layout discord 175928847299117063":  `{"id":"175928847299117063","time":"2016-04-30T11:18:25.796Z","worker":1,"process":0,"counter":7}`,
		"--layout twitter 1050118621198921728": `"time":"2018-10-10T20:19:24.211Z","datacenter":10,"worker":27,"counter":0}`,
		"017f22e2-79b0-7cc3-98c4-dc0c0c07398f": `"time":"2022-02-22T19:22:22Z","kind":"uuid","version":7}`,
		"ffffffff0000000000000000":             `"time":"2106-02-07T06:28:15Z","kind":"objectid"`,

		"--layout instagram --epoch 0 --tick 1s 11637205501278089": `"time":"2013-12-17T06:50:00Z","shard":1341,"counter":905}`,
	} {
		result := d.Try(append([]string{"decode", "--json"}, strings.Fields(line)...)...)
		wantText(t, result.Stdout, want)
		wantOutput(t, result.Stderr, "")
	}
}

func TestDecodeReadsMessyInputAndReportsEachBadLine(t *testing.T) {
	t.Parallel()
	result := harness.NewDaemon(t).Exec(harness.Command{
		Args:  []string{"decode", "--layout", "snowflake"},
		Stdin: "\uFEFFid\r\n \"4194304000151557\" \r\n\r\n1.05E+18\r\n7,alice\r\n'4194304000155648",
	})
	wantOutput(t, result.Stdout, "4194304000151557 2026-01-12T13:46:40.000Z machine=37 counter=5\n"+
		"4194304000155648 2026-01-12T13:46:40.000Z machine=38 counter=0\n")
	result.Stdout = ""
	wantFailure(t, result, 1, "line 4: 1.05E+18 has been rounded, as a spreadsheet does", `line 5: "alice" is not an ID`)
}

func TestDecodeSaysWhatItAssumes(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	result := d.Try("decode", "1050118621198920000")
	wantText(t, result.Stdout, "machine=", "thread=")
	wantText(t, result.Stderr, "assuming the default layout", d.Socket, "if it came through a spreadsheet")
	if result.Code != 0 {
		t.Errorf("got %+v", result)
	}
	wantFailure(t, d.Try("decode", ""), 1, "holds no ID")
}

func TestBoundsAndLayout(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	wantOutput(t, d.Run("bounds", "--layout", "snowflake", "2026-01-12T13:46:40Z"), "4194304000000000\n4194304004194303\n")
	// Two days are 172,800,000 ticks of 2^22 IDs.
	wantOutput(t, d.Run("bounds", "--layout", "snowflake", "--json", "2026-01-01", "2026-01-02"), `{"lowest":"0","highest":"724775731199999"}`+"\n")
	wantText(t, d.Run("layout", "thread"), "| time:41 | machine:10 | thread:3 | counter:10 |", "8,192,000 IDs a second per host",
		"34.8 years, until 2060-11-03", "69.7 years, until 2095-09-07T15:47:35Z with --unsigned")
	wantText(t, d.Run("layout", "js53", "--json"), `"bits":53`, `"tick_ms":10`, `"per_second":25600`)
}

func TestVersionCompletionsAndAReproducibleManPage(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	wantOutput(t, d.Run("--version"), d.Run("version"))
	wantOutput(t, d.Run("help", "keys", "create"), d.Run("keys", "create", "--help"))
	wantText(t, d.Run("completion", "bash"), "__start_idgen")
	wantText(t, d.Run("__complete", "serve", "--layout", ""), "thread snowflake")
	var pages [2]string
	for i, zone := range []string{"TZ=UTC", "TZ=America/Los_Angeles"} {
		folder := filepath.Join(t.TempDir(), "man1")
		result := d.Exec(harness.Command{Args: []string{"man", folder}, Env: []string{zone, "SOURCE_DATE_EPOCH=1767225600"}})
		page, err := os.ReadFile(filepath.Join(folder, "idgen.1"))
		if err != nil {
			t.Fatal(err, result)
		}
		pages[i] = string(page)
	}
	wantOutput(t, pages[1], pages[0])
	wantText(t, pages[0], ".TH IDGEN 1 2026-01-01", ".SS idgen keys create NAME", `\-\-lease\-ttl`)
}

func TestBoundsDoesNotGuessTheLayoutOfADaemonThatIsAway(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t, "--layout", "js53")
	wantText(t, d.Try("bounds", "now").Stderr, "assuming the default layout")
	d.Start().WaitReady().Kill()
	wantFailure(t, d.Try("bounds", "now"), 1, "--layout is not given", d.Socket)
	rising(t, d.Run("bounds", "--layout", "js53", "now"), 2)
}
