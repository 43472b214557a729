package compat

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// help is what a command's --help says of it.
type help struct {
	flags    map[string]flagHelp // by long name, without dashes
	aliases  []string
	commands []string
}

type flagHelp struct {
	short      string
	takesValue bool
	fallback   string // the default, if the help gives it as one word
}

var (
	flagLine    = regexp.MustCompile(`(?m)^  (?:-(\w), |    )--([\w-]+)( \S+)?  .*?(?:\(default (\S+)\))?$`)
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
)

// readHelp parses the help of a command such as "keys next". The empty command is idgen itself.
func readHelp(t *testing.T, v version, command string) help {
	t.Helper()
	cmd := exec.Command(v.binary(t), append([]string{"help"}, strings.Fields(command)...)...)
	cmd.Env = harness.Environ()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s idgen help %s: %v\n%s", v.name, command, err, output)
	}
	parsed := help{flags: map[string]flagHelp{}}
	_, sections, _ := strings.Cut(string(output), "\nUsage:\n")
	for _, section := range strings.Split(sections, "\n\n")[1:] {
		title, body, _ := strings.Cut(section, ":\n")
		switch title {
		case "Examples":
		case "Aliases":
			parsed.aliases = strings.Split(strings.TrimSpace(body), ", ")
		case "Flags", "Global Flags":
			for _, match := range flagLine.FindAllStringSubmatch(body, -1) {
				parsed.flags[match[2]] = flagHelp{short: match[1], takesValue: match[3] != "", fallback: match[4]}
			}
		default:
			for _, match := range commandLine.FindAllStringSubmatch(body, -1) {
				parsed.commands = append(parsed.commands, match[1])
			}
		}
	}
	if _, found := parsed.flags["help"]; !found {
		t.Fatalf("found no flags in the help of %q:\n%s", command, output)
	}
	return parsed
}

// removedCommand has nothing left to do, since today's daemon migrates a fleet by itself. Its route has gone with it.
const removedCommand, removedRoute = "fleet upgrade", "/v1/fleet/upgrade"

// releasedCommands returns the help of a command of the release, and of all below it.
func releasedCommands(t *testing.T, command string) map[string]help {
	t.Helper()
	all := map[string]help{command: readHelp(t, released, command)}
	for _, child := range all[command].commands {
		if child = strings.TrimSpace(command + " " + child); child != removedCommand {
			maps.Copy(all, releasedCommands(t, child))
		}
	}
	return all
}

// longer reports whether both texts are durations, and the first is the longer.
func longer(a, b string) bool {
	first, firstErr := time.ParseDuration(a)
	second, secondErr := time.ParseDuration(b)
	return firstErr == nil && secondErr == nil && first > second
}

func TestCommandsAndFlagsStillExist(t *testing.T) {
	t.Parallel()
	for command, before := range releasedCommands(t, "") {
		now := readHelp(t, today, command)
		for _, alias := range before.aliases {
			if !slices.Contains(now.aliases, alias) {
				t.Errorf("idgen %s has lost the alias %s", command, alias)
			}
		}
		for name, was := range before.flags {
			is, found := now.flags[name]
			switch {
			case !found:
				t.Errorf("idgen %s has lost --%s", command, name)
			case is.takesValue != was.takesValue,
				was.short != "" && is.short != was.short,
				was.fallback != "" && is.fallback != was.fallback && (name != "timeout" || !longer(is.fallback, was.fallback)):
				t.Errorf("idgen %s --%s was %+v, and is %+v", command, name, was, is)
			}
		}
	}
}
