package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// step is one run of the command line, and a pattern for what it prints without --json.
// In the arguments, $DIR is a scratch folder, which holds the output of "export" as the file export.
type step struct{ command, args, want string }

const otherLayout = "--layout snowflake --epoch 2020-01-01 --tick 10ms --unsigned"

// script uses every command and flag of the release but those of serve, which TestSettingsStillWork covers.
// play adds --socket, --timeout and --json wherever the release takes them.
var script = []step{
	{"", "--version", `^idgen \S+`},
	{"version", "", `^idgen \S+`},
	{"help", "next", `--count`},
	{"man", "$DIR", ``},
	{"completion bash", "--no-descriptions", `__start_idgen`},
	{"completion fish", "--no-descriptions", `complete -c idgen`},
	{"completion powershell", "--no-descriptions", `Register-ArgumentCompleter`},
	{"completion zsh", "--no-descriptions", `#compdef idgen`},

	{"next", "--count 3 --after 1", `^(\d+\n){3}$`},
	{"next", "--shard 200", `^\d+\n$`},
	{"uuid", "--count 2", `^(\w{8}-\w{4}-7\w{3}-\w{4}-\w{12}\n){2}$`},
	{"uuid", "--v4", `^\w{8}-\w{4}-4\w{3}-\w{4}-\w{12}\n$`},
	{"objectid", "--count 2", `^([0-9a-f]{24}\n){2}$`},
	{"token", "--count 2 --length 20 --alphabet digits", `^(\d{20}\n){2}$`},
	{"sequence create", "orders --start 10 --stride 5 --block 1 --max 1000", `orders`},
	{"sequence next", "orders --count 2", `^10\n15\n$`},
	{"sequence advance", "orders 100", `105`},
	{"sequence next", "orders", `^105\n$`},
	{"sequence show", "", `orders.*\b110\b`},
	{"sequence advance", "orders 500 --dry-run --yes", `505`},
	{"sequence set", "orders --block 1 --max 100000000", `orders`},
	{"sequence create", "invoices --scoped --max-scopes 5 --block 1", `0 of 5 scopes`},
	{"sequence set", "invoices --max-scopes 9", `0 of 9 scopes`},
	{"sequence next", "invoices --scope acme", `^1\n$`},
	{"sequence advance", "invoices 40 --scope bolt", `41`},
	{"sequence show", "invoices --scope bolt", `bolt.*\b41\b`},
	{"sequence show", "invoices --scopes --prefix b --after acme --limit 5", `bolt`},
	{"sequence delete", "invoices --scope acme --yes", `Deleted.*acme`},
	{"sequence delete", "invoices --yes", `Deleted.*invoices`},
	{"keys create", "links --alphabet digits --length 7 --max-length 9 --prefix p --ttl 1h --quarantine 2h", `links`},
	{"keys next", "links --count 2", `^(p\d{7}\n){2}$`},
	{"keys next", "links --expand", `^(p\d{8}\n){10}$`},
	{"keys show", "links", `links.*digits`},
	{"keys create", "codes --filter --blocklist $DIR/words", `codes`},
	{"keys set", "codes --filter --blocklist $DIR/words --max-length 10", `codes.*\b10\b`},
	{"keys show", "--prefix c --after a --limit 1", `codes`},
	{"keys delete", "codes --yes", `Deleted.*codes`},
	{"apply", "$DIR/counters.toml --dry-run", `1 to create`},
	{"apply", "$DIR/counters.toml", `1 created`},

	{"decode", "4194304513", `^4194304513 2026-01-01T00:00:01.000Z shard=0 machine=1 counter=1\n$`},
	{"decode", "4194308097 " + otherLayout, `^4194308097 2020-01-01T00:00:10.000Z machine=1 counter=1\n$`},
	{"decode", "--column id", `4194304513.*2026-01-01T00:00:01.000Z`},
	{"sql", "postgres " + otherLayout, `(?i)create .*function`},
	{"bounds", "2020-01-01T00:00:10Z " + otherLayout, `(?s)\b4194304000\b.*\b4198498303\b`},
	{"layout", "", everyField},
	{"layout", otherLayout, `(?s)time:4\d,machine:10,counter:12.*2020-01-01`},

	{"status", "", `ready`},
	{"machines", "", `held`},
	{"top", "--count 1 --interval 100ms", `\w`},
	{"fleet reclaim", "4 --dry-run --yes", `(?i)nothing`},
	{"fleet lower-fence", "--dry-run --yes", `(?i)nothing`},
	{"bench", "--duration 50ms --connections 2 --batch 10", `\d`},
	{"export", "", `"orders"|sequences/orders`},
	{"import", "$DIR/export", `recover`},
	{"recover", "--dry-run --all --margin 10", `orders`},
	{"recover", "--margin 10", `orders`},
	{"sequence next", "orders", `^(1[6-9]\d|[2-9]\d\d|\d{4,})\n$`}, // 160 or more
}

// The script's inputs are these files in $DIR, and this text on standard input.
var files = map[string]string{"words": "acme\n", "counters.toml": "[sequences.declared]\nstart = 7\n"}

const stdin = "name,id\nfirst,4194304513\n"

// retirements need a daemon that has stopped. They read its state folder, which is $DIR/state.
var retirements = []step{
	{"export", "--retire --state-dir $DIR/state", `"orders"|sequences/orders`},
	{"export", "--retire --config $DIR/idgen.toml", `"orders"|sequences/orders`},
}

// finalImport brings the export of a retirement, which is on standard input, into another store.
var finalImport = step{"import", "--final", `\w`}

func TestScriptCoversTheRelease(t *testing.T) {
	t.Parallel()
	for command, described := range releasedCommands(t, "") {
		var args []string
		used := len(described.commands) > 0 // a group does nothing by itself
		for _, s := range slices.Concat(script, retirements, []step{finalImport}) {
			if s.command == command {
				used = true
				args = append(args, strings.Fields(s.args)...)
			}
		}
		if command == "serve" {
			continue
		}
		if !used {
			t.Errorf("no step runs idgen %s", command)
		}
		for name := range described.flags {
			if !slices.Contains(args, "--"+name) && !slices.Contains([]string{"help", "socket", "timeout", "json"}, name) {
				t.Errorf("no step runs idgen %s --%s", command, name)
			}
		}
	}
}

func TestCommandsWorkWithEitherDaemon(t *testing.T) {
	t.Parallel()
	commands := releasedCommands(t, "")
	reference := play(t, commands, released, released, true)
	for _, pair := range [][2]version{{released, today}, {today, released}, {today, today}} {
		cli, daemon := pair[0], pair[1]
		t.Run(cli.name+" command, "+daemon.name+" daemon", func(t *testing.T) {
			t.Parallel()
			play(t, commands, cli, daemon, false)
			for s, printed := range play(t, commands, cli, daemon, true) {
				if err := printed.keeps(reference[s]); err != nil {
					t.Errorf("idgen %s %s --json: %v", s.command, s.args, err)
				}
			}
		})
	}
}

// play runs the script against a new daemon. It returns the shape of what each step printed with --json.
func play(t *testing.T, commands map[string]help, cli, daemon version, asJSON bool) map[step]shape {
	t.Helper()
	d := daemon.newDaemon(t, "--layout", everyField).Start().WaitReady()
	d.Binary = cli.binary(t)
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(d.Dir, name), []byte(text), 0o600))
	}
	shapes := map[step]shape{}
	for _, s := range script {
		if s.command == "recover" && cli.name == today.name && daemon.name == released.name {
			break // Today's command promises an allowance for blocks in hand, so it must not run on a daemon that adds none.
		}
		args := append(s.words(d), "--socket", d.Socket)
		if _, takes := commands[s.command].flags["timeout"]; takes {
			args = append(args, "--timeout", harness.Patience.String())
		}
		if _, takes := commands[s.command].flags["json"]; takes && asJSON {
			shapes[s] = shapeOf(t, run(t, d, append(args, "--json"), stdin))
			continue
		}
		output := s.expect(t, d, args)
		if s.command == "export" {
			check(t, os.WriteFile(filepath.Join(d.Dir, "export"), []byte(output), 0o600))
		}
	}
	_, err := os.Stat(filepath.Join(d.Dir, "idgen.1"))
	check(t, err)
	return shapes
}

func (s step) words(d *harness.Daemon) []string {
	words := strings.Fields(s.command + " " + s.args)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "$DIR", d.Dir)
	}
	return words
}

// expect runs the step with the given arguments, checks its output and returns that.
func (s step) expect(t *testing.T, d *harness.Daemon, args []string) string {
	t.Helper()
	output := run(t, d, args, stdin)
	if err := matches(output, s.want); err != nil {
		t.Errorf("idgen %s %s: %v", s.command, s.args, err)
	}
	return output
}

// run runs a command that must succeed, and returns its standard output.
func run(t *testing.T, d *harness.Daemon, args []string, input string) string {
	t.Helper()
	result := d.Exec(harness.Command{Args: args, Stdin: input})
	if err := result.Err(); err != nil {
		t.Fatalf("idgen %q %v", args, err)
	}
	return result.Stdout
}

func TestTodayRetiresAReleasedStore(t *testing.T) {
	t.Parallel()
	for _, s := range retirements {
		d := released.startWithCounters(t)
		d.Stop()
		check(t, os.WriteFile(filepath.Join(d.Dir, "idgen.toml"), []byte("state-dir = '"+d.StateDir+"'\n"), 0o600))
		d.Binary = today.binary(t)
		export := s.expect(t, d, s.words(d))

		successor := today.newDaemon(t).Start().WaitReady()
		run(t, successor, finalImport.words(successor), export)
		check(t, matches(successor.Run("sequence", "next", "orders"), `^1\n$`))
	}
}
