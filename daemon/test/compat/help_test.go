package compat

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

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
	commandLine = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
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

// releasedCommands returns the help of a command of the release, and of all below it.
func releasedCommands(t *testing.T, command string) map[string]help {
	t.Helper()
	all := map[string]help{command: readHelp(t, released, command)}
	for _, child := range all[command].commands {
		maps.Copy(all, releasedCommands(t, strings.TrimSpace(command+" "+child)))
	}
	return all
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
				was.fallback != "" && is.fallback != was.fallback:
				t.Errorf("idgen %s --%s was %+v, and is %+v", command, name, was, is)
			}
		}
	}
}
