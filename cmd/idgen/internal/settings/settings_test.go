package settings

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/spf13/pflag"

	"example.com/idgen/daemon"
)

// load reads file, if there is one, as idgen.toml in a scratch working folder.
func load(t *testing.T, file string, environ []string, args ...string) (*Settings, error) {
	t.Helper()
	if file != "" {
		t.Chdir(t.TempDir())
		if err := os.WriteFile("idgen.toml", []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		environ = append(environ, "IDGEN_CONFIG=idgen.toml")
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	Define(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return Load(flags, environ)
}

func mustLoad(t *testing.T, file string, environ []string, args ...string) *Settings {
	t.Helper()
	s, err := load(t, file, environ, args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryFieldOfTheConfigHasASetting(t *testing.T) {
	var config daemon.Config
	for _, s := range table(&config) {
		for _, text := range []string{"1s", "true", "0660"} {
			if s.set(text) == nil {
				break
			}
		}
	}
	for field, value := range reflect.ValueOf(config).Fields() {
		if value.IsZero() && field.Type.Kind() != reflect.Func {
			t.Errorf("no setting sets %s", field.Name)
		}
	}
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	got := mustLoad(t, "workers = 1\nmachines = 1\nshards = 1\nunsigned = true",
		[]string{"IDGEN_MACHINES=2", "IDGEN_SHARDS=2", "IDGEN_UNSIGNED=false"}, "--shards", "3", "--spread=false", "--pprof")
	want := daemon.DefaultConfig()
	want.Workers, want.Machines, want.Shards, want.Spread, want.Pprof = 1, "2", "3", false, true
	if !reflect.DeepEqual(got.Config, want) {
		t.Fatalf("got %+v", got.Config)
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "# Zürich\nstore = \"consul\"\nlease-ttl = \"30s\"\nsocket-mode = \"0660\"\nmachines = \"37\"\n" +
		"shards = \"0-99,200\"\nepoch = \"2026-01-01\"\nspread = false\nmax-connections = 1000\n"
	want := daemon.DefaultConfig()
	want.Store, want.LeaseTTL, want.SocketMode, want.Machines = "consul", 30*time.Second, 0o660, "37"
	want.Shards, want.Epoch, want.Spread, want.MaxConnections = "0-99,200", "2026-01-01", false, 1000

	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+clean)))
	for name, file := range map[string]string{
		"clean":            clean,
		"BOM":              "\uFEFF" + clean,
		"UTF-16":           string(wide),
		"Latin-1 comment":  replaced("ü", "\xfc"),
		"CRLF":             replaced("\n", "\r\n"),
		"CR":               replaced("\n", "\r"),
		"no last newline":  strings.TrimSpace(clean),
		"odd spacing":      replaced(" = ", "\t=   ", "\n", " \t\n\n   "),
		"no spacing":       replaced(" = ", "="),
		"no-break spaces":  replaced(" ", "\u00A0", "\n", "\u00A0\n\u200B"),
		"padded values":    replaced(`"consul"`, `" consul "`),
		"single quotes":    replaced(`"`, `'`),
		"comments":         replaced("\n", " # why\n"),
		"underscores":      replaced("lease-ttl", "lease_ttl", "socket-mode", "SOCKET_MODE", "1000", "1_000"),
		"bare values":      replaced(`"37"`, "37", `"2026-01-01"`, "2026-01-01", `"0660"`, "0o660"),
		"mode as in chmod": replaced(`"0660"`, "660"),
		"arrays":           replaced(`"37"`, "[37]", `"0-99,200"`, "[\n  \"0-99\", # east\n  200,\n]"),
		"all quoted":       replaced("false", `"false"`, "1000", `"1000"`, "store", `"store"`),
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustLoad(t, file, nil).Config; !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v", got)
			}
		})
	}
}

func TestBareEpochs(t *testing.T) {
	for written, want := range map[string]string{
		"1_767_225_600_000": "1767225600000", "2026-01-01 01:00:00+01:00": "2026-01-01T01:00:00+01:00",
	} {
		if got := mustLoad(t, "epoch = "+written, nil).Config.Epoch; got != want {
			t.Errorf("%s reads as %s", written, got)
		}
	}
}

func TestFaultsInAFileNameTheLineAndTheValidForm(t *testing.T) {
	for line, want := range map[string]string{
		`lease-tl = "1s"`:           `"lease-tl" is not a setting; did you mean lease-ttl?`,
		`consul.prefix = "a"`:       "did you mean consul-prefix?",
		`colour = "red"`:            "use one of socket, socket-mode",
		`config = "other.toml"`:     "is not a setting",
		`[consul]`:                  "remove [consul]",
		`lease-ttl = 60`:            "lease-ttl: 60 has no unit: write 60s",
		`lease-ttl = 60s`:           `write it as lease-ttl = "60s"`,
		`lease_ttl: 60s # YAML`:     `write it as lease-ttl = "60s"`,
		`--machines 0-255`:          `write it as machines = "0-255"`,
		`store = “consul”`:          `write it as store = "consul"`,
		`store = "consul`:           `write it as store = "consul"`,
		`store =`:                   `write it as name = "value"`,
		`machines = [1,`:            `write it as name = "value"`,
		`socket-mode = 0660`:        `write it as socket-mode = "0660"`,
		`socket-mode = 432`:         "in octal, such as 0660",
		`socket-mode = "rw"`:        "in octal, such as 0660",
		`max-connections = 100.000`: "not a whole number",
		`max-connections = 0x10`:    "not a whole number",
		`drain-time = "6M"`:         "months or minutes",
		`workers = 2.5`:             "not a whole number",
		`spread = "maybe"`:          "write true or false",
		`consul = ["a", "b"]`:       "one value, not an array",
		`shards = [[0, 99]]`:        `["0-99", 200]`,
		`layout = {time = 41}`:      "not a table",
		`log_level = "info"`:        "set already at idgen.toml:2",
		"socket = \"/\xfc\"":        "not valid UTF-8",
	} {
		_, err := load(t, "# settings\r\nlog-level = \"warn\"\r\n"+line+"\r\n", nil)
		if !errors.As(err, new(*daemon.ConfigError)) || !strings.HasPrefix(err.Error(), "idgen.toml:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestFaultsElsewhereNameTheFlagOrVariable(t *testing.T) {
	for given, want := range map[string]string{
		"--max-wait=5":                               "--max-wait: 5 has no unit",
		"--config=/absent.toml":                      "--config: open /absent.toml: no such file",
		"IDGEN_CONFIG=/absent.toml":                  "IDGEN_CONFIG: open /absent.toml",
		"IDGEN_WORKERS=many":                         `IDGEN_WORKERS: "many" is not a whole number`,
		"--lease-ttl=6M":                             `--lease-ttl: "6M" is not a duration`,
		"IDGEN_DRAIN_TIME=6M":                        `IDGEN_DRAIN_TIME: "6M" is not a duration`,
		"--max-connections=100.000":                  `--max-connections: "100.000" is not a whole number`,
		"IDGEN_WORKERS=1e3":                          `IDGEN_WORKERS: "1e3" is not a whole number`,
		"IDGEN_MACHINES=0-1,023":                     `IDGEN_MACHINES: "0-1,023" has a thousands separator`,
		"IDGEN_CONSUL_PREFIX=shop # EU":              `IDGEN_CONSUL_PREFIX: " # EU" runs on into a comment`,
		"IDGEN_CONSUL_PREFIX=shop\rIDGEN_MACHINES=5": `IDGEN_CONSUL_PREFIX: "\rIDGEN_MACHINES=" runs on`,
		"idgen_machines=5":                           "idgen_machines is not a setting; did you mean IDGEN_MACHINES?",
		"IDGEN_MACHINE=5":                            "IDGEN_MACHINE is not a setting; did you mean IDGEN_MACHINES?",
	} {
		// Each is either a variable or a flag, and does nothing as the other.
		if _, err := load(t, "", []string{given}, given); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", given, err, want)
		}
	}
}

func TestTheDaemonsComplaintsAreLocated(t *testing.T) {
	s := mustLoad(t, "\nlease_ttl = \"1s\"\nworkers = 1", []string{"IDGEN_WORKERS=9"}, "--machines=5000")
	for setting, want := range map[string]string{
		"lease-ttl": "idgen.toml:2: lease_ttl: bad", "workers": "IDGEN_WORKERS: bad", "machines": "--machines: bad",
		"shards": "--shards (not set): bad", "": "bad",
	} {
		err := s.Locate(&daemon.ConfigError{Setting: setting, Err: errors.New("bad")})
		if !errors.As(err, new(*daemon.ConfigError)) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestForeignVariablesDoNoHarm(t *testing.T) {
	environ := []string{"IDGEN_SOCKET=", "IDGEN_LEASE_TTL= ", "CONSUL_HTTP_ADDR=consul:8500", "SOCKET=x", "IDGEN_TIMEOUT=250ms", "IDGEN_PUBLIC_KEYS=00"}
	for _, service := range []string{"IDGEN", "IDGEN_HTTP", "IDGEN_CONSUL", "IDGEN_SOCKET", "IDGEN_EU_1"} {
		for _, suffix := range []string{
			"SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP_IDS", "PORT", "PORT_80_TCP", "PORT_80_TCP_PROTO", "PORT_80_TCP_PORT", "PORT_53_UDP_ADDR",
		} {
			environ = append(environ, service+"_"+suffix+"=tcp://192.0.2.1:80")
		}
	}
	if s := mustLoad(t, "", environ); !reflect.DeepEqual(s.Config, daemon.DefaultConfig()) || s.Warnings != nil {
		t.Errorf("got %+v", s)
	}
	s := mustLoad(t, "", []string{"IDGEN_SOCKET=/shared/idgen.sock", "IDGEN_IMAGE=x", "IDGEN_CONSUL_ADDR=y"})
	want := "[IDGEN_IMAGE is not a setting, and is ignored IDGEN_CONSUL_ADDR is not a setting, and is ignored; did you mean IDGEN_CONSUL?]"
	if s.Config.Socket != "/shared/idgen.sock" || fmt.Sprint(s.Warnings) != want {
		t.Errorf("got %+v", s)
	}
}

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for _, match := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| ([^|]*) \\|").FindAllStringSubmatch(string(page), -1) {
		documented[match[1]] = match[2]
	}
	defaults := daemon.DefaultConfig()
	for _, s := range table(&defaults) {
		if got, ok := documented[s.name]; !ok || s.String() != "" && got != "`"+s.String()+"`" {
			t.Errorf("%s has the default %q, but the manual says %q", s.name, s, got)
		}
		delete(documented, s.name)
	}
	if len(documented) > 0 {
		t.Errorf("the manual lists settings that do not exist: %v", documented)
	}
}

func FuzzFile(f *testing.F) {
	for _, seed := range []string{"machines = [1, \"2-3\"]", "[[a]]", "a.b = {c = 1}", "store = \"\"\"", "=", "epoch = 2026-01-01T", "\xff\xfe#"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := load(t, file, nil); err != nil && !strings.Contains(err.Error(), "idgen.toml") {
			t.Fatalf("the error names no place: %v", err)
		}
	})
}
