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
	{"keys create", "links --alphabet digits --length 7 --max-length 9 --prefix p --ttl 1h --quarantine 2h", `links`},
	{"keys next", "links --count 2", `^(p\d{7}\n){2}$`},
	{"keys next", "links --expand", `^(p\d{8}\n){10}$`},
	{"keys show", "links", `links.*digits`},

	{"decode", "4194304513", `^4194304513 2026-01-01T00:00:01.000Z shard=0 machine=1 counter=1\n$`},
	{"decode", "4194308097 " + otherLayout, `^4194308097 2020-01-01T00:00:10.000Z machine=1 counter=1\n$`},
	{"bounds", "2020-01-01T00:00:10Z " + otherLayout, `(?s)\b4194304000\b.*\b4198498303\b`},
	{"layout", "", everyField},
	{"layout", otherLayout, `(?s)time:4\d,machine:10,counter:12.*2020-01-01`},

	{"status", "", `ready`},
	{"machines", "", `held`},
	{"bench", "--duration 50ms --connections 2 --batch 10", `\d`},
	{"export", "", `"orders"|sequences/orders`},
	{"import", "$DIR/export", `recover`},
	{"recover", "--dry-run --margin 10", `orders`},
	{"recover", "--margin 10", `orders`},
	{"sequence next", "orders", `^160\n$`},
}

// retirements need a daemon that has stopped. They read its state folder, which is $DIR/state.
var retirements = []step{
	{"export", "--retire --state-dir $DIR/state", `"orders"|sequences/orders`},
	{"export", "--retire --config $DIR/idgen.toml", `"orders"|sequences/orders`},
}

func TestScriptCoversTheRelease(t *testing.T) {
	t.Parallel()
	for command, described := range releasedCommands(t, "") {
		var args []string
		used := len(described.commands) > 0 // a group does nothing by itself
		for _, s := range slices.Concat(script, retirements) {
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
	shapes := map[step]shape{}
	for _, s := range script {
		args := append(s.words(d), "--socket", d.Socket)
		if _, takes := commands[s.command].flags["timeout"]; takes {
			args = append(args, "--timeout", harness.Patience.String())
		}
		if _, takes := commands[s.command].flags["json"]; takes && asJSON {
			shapes[s] = shapeOf(t, d.Run(append(args, "--json")...))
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
	output := d.Run(args...)
	if err := matches(output, s.want); err != nil {
		t.Errorf("idgen %s %s: %v", s.command, s.args, err)
	}
	return output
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
		successor.Import(export)
		check(t, matches(successor.Run("sequence", "next", "orders"), `^1\n$`))
	}
}
