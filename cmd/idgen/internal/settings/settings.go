// Package settings gathers the daemon's settings from flags, IDGEN_* variables and
// a TOML file, in that order of precedence, and remembers where each came from.
package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/idgen/clients/go/publicid"
	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/daemon"
	"example.com/idgen/protocol"
)

const (
	variablePrefix = "IDGEN_"
	configName     = "config"
)

// clientVariables are for the clients, which often share the daemon's environment.
var clientVariables = []string{protocol.TimeoutVariable, publicid.KeysVariable}

// injected matches the variables that Kubernetes makes for any Service whose name starts with idgen.
var injected = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)?)$`)

// restOfFile is a comment, or a line after a lone CR, that has become part of a value.
var restOfFile = regexp.MustCompile(`\s#.*|\r\w+=`)

// entry is one setting as somebody wrote it.
type entry struct {
	name  string
	text  string
	place string
	array bool
}

// Settings is what Load found.
type Settings struct {
	Config   daemon.Config
	Warnings []string
	places   map[string]string
}

// Define adds --config and a flag for each named setting, or for all if none is named.
func Define(flags *pflag.FlagSet, only ...string) {
	flags.String(configName, "", "a TOML `file` of settings, under the names of serve's flags")
	defaults := daemon.DefaultConfig()
	for _, s := range table(&defaults) {
		if len(only) > 0 && !slices.Contains(only, s.name) {
			continue
		}
		_, isSwitch := s.field.(*bool)
		flag := flags.VarPF(&flagText{text: s.String(), isSwitch: isSwitch}, s.name, "", s.usage)
		if isSwitch {
			flag.NoOptDefVal = "true"
		}
	}
}

// flagText keeps a flag as it was typed, so that the same parser reads flags, variables and the file.
type flagText struct {
	text     string
	isSwitch bool
}

func (f *flagText) String() string { return f.text }

func (f *flagText) Set(text string) error {
	f.text = text
	return nil
}

func (f *flagText) Type() string {
	if f.isSwitch {
		return "bool"
	}
	return "value"
}

// Load reads the parsed flags that Define added, the environment, and the file that either names.
// Its errors are of type *daemon.ConfigError.
func Load(flags *pflag.FlagSet, environ []string) (*Settings, error) {
	s := &Settings{Config: daemon.DefaultConfig(), places: map[string]string{}}
	if err := s.load(flags, environ); err != nil {
		return nil, &daemon.ConfigError{Err: err}
	}
	return s, nil
}

func (s *Settings) load(flags *pflag.FlagSet, environ []string) error {
	entries, err := s.readVariables(environ)
	if err != nil {
		return err
	}
	flags.Visit(func(flag *pflag.Flag) {
		entries = append(entries, entry{name: flag.Name, text: flag.Value.String(), place: "--" + flag.Name})
	})
	var config entry
	for _, e := range entries {
		if e.name == configName {
			config = e
		}
	}
	if config.text != "" {
		inFile, err := readFile(config)
		if err != nil {
			return err
		}
		entries = append(inFile, entries...)
	}
	var faults []error
	for _, e := range entries {
		if err := s.apply(e); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", e.place, err))
		}
	}
	if _, set := s.places["lease-ttl"]; set && s.Config.Reservation == 0 && s.Config.LeaseTTL == daemon.DefaultConfig().LeaseTTL {
		s.Config.Reservation = s.Config.LeaseTTL // The daemon cannot tell that this value was set on purpose.
	}
	return errors.Join(append(faults, s.checkBlanks())...)
}

// checkBlanks refuses an empty machines, consul, postgres or store, which an unset shell variable easily produces. Falling back
// to the default for these could repeat another host's IDs.
func (s *Settings) checkBlanks() error {
	if place, set := s.places["machines"]; set && s.Config.Machines == "" {
		return fmt.Errorf("%s: this is empty; write numbers such as 0-255, or all", place)
	}
	for _, name := range []string{"consul", "postgres", "store"} {
		if place, set := s.places[name]; set && s.Config.Consul == "" && s.Config.Postgres == "" && s.Config.Store == "" {
			return fmt.Errorf("%s: this is empty; give Consul's address or PostgreSQL's URL, or set the store to consul, postgres or local", place)
		}
	}
	return nil
}

func (s *Settings) apply(e entry) error {
	for _, target := range table(&s.Config) {
		if target.name != e.name {
			continue
		}
		if _, isList := target.field.(list); e.array && !isList {
			return errors.New("this takes one value, not an array: leave out the brackets")
		}
		s.places[e.name] = e.place
		return target.set(strings.TrimSpace(e.text))
	}
	return nil
}

// readVariables refuses a misspelled variable, but only warns of other unknown ones: the environment is shared.
// It passes over the clients' own variables in silence.
func (s *Settings) readVariables(environ []string) ([]entry, error) {
	known := append(names(), configName)
	var entries []entry
	for _, pair := range environ {
		variable, text, _ := strings.Cut(pair, "=")
		suffix, ours := strings.CutPrefix(variable, variablePrefix)
		if meant := strings.ToUpper(variable); !ours && slices.ContainsFunc(known, func(name string) bool { return variableOf(name) == meant }) {
			return nil, fmt.Errorf("%s is not a setting; did you mean %s?", variable, meant)
		}
		if text = strings.TrimSpace(text); !ours || text == "" || slices.Contains(clientVariables, variable) || injected.MatchString(variable) {
			continue
		}
		name := Normalize(suffix)
		if slices.Contains(known, name) {
			// systemd and Docker pass on all that follows the = in their files. Only a password may hold the same.
			if name != "postgres" && restOfFile.MatchString(text) {
				return nil, fmt.Errorf("%s: %.80q runs on into a comment or the next line; give each setting and comment a line of its own, ended by LF", variable, restOfFile.FindString(text))
			}
			entries = append(entries, entry{name: name, text: unquoted(text), place: variable})
			continue
		}
		if meant := input.Misspelled(name, known); meant != "" {
			return nil, fmt.Errorf("%s is not a setting; did you mean %s?", variable, variableOf(meant))
		}
		warning := variable + " is not a setting, and is ignored"
		if meant := input.Nearest(name, known); meant != "" {
			warning += "; did you mean " + variableOf(meant) + "?"
		}
		s.Warnings = append(s.Warnings, warning)
	}
	return entries, nil
}

// unquoted removes the quotes around a variable's value, which `docker run --env-file` passes on.
func unquoted(text string) string {
	if last := len(text) - 1; last > 1 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}

// Locate rewrites a *daemon.ConfigError to name the flag, variable or line that set what is at fault.
// It returns other errors as they are.
func (s *Settings) Locate(err error) error {
	var fault *daemon.ConfigError
	if !errors.As(err, &fault) || fault.Setting == "" {
		return err
	}
	place, set := s.places[fault.Setting]
	if !set {
		place = "--" + fault.Setting + " (not set)"
	}
	return &daemon.ConfigError{Err: fmt.Errorf("%s: %w", place, fault.Err)}
}

// Normalize returns a name as flags spell it: lease_ttl and LEASE_TTL are lease-ttl.
func Normalize(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }

func variableOf(name string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func names() []string {
	var names []string
	for _, s := range table(&daemon.Config{}) {
		names = append(names, s.name)
	}
	return names
}
