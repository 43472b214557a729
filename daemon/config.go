// Package daemon runs idgen. It wires the parts together and owns the order of start-up and shutdown.
// On Windows it has only the settings and the version, for the commands that need no daemon.
package daemon

import (
	"errors"
	"io/fs"
	"time"
)

// The values of Config.Store.
const (
	StoreConsul   = "consul"
	StorePostgres = "postgres"
	StoreLocal    = "local"
)

const maxWorkers = 256

// Config holds the daemon's settings. Start from DefaultConfig.
// A field's tag is the setting's name, as flags, error messages and docs/configuration.md spell it.
type Config struct {
	Socket      string      `setting:"socket"` // empty: /run/idgen.sock, or on the embedded store a private path if that is not allowed
	SocketMode  fs.FileMode `setting:"socket-mode"`
	SocketGroup string      `setting:"socket-group"`
	StateDir    string      `setting:"state-dir"` // empty: $STATE_DIRECTORY, else the user's state folder
	RunDir      string      `setting:"run-dir"`   // empty: the first of $RUNTIME_DIRECTORY, $XDG_RUNTIME_DIR and /dev/shm that is on tmpfs

	Store          string `setting:"store"`  // empty: the one of Consul and Postgres that is set, else StoreLocal
	Consul         string `setting:"consul"` // empty: $CONSUL_HTTP_ADDR, else the local agent
	ConsulPrefix   string `setting:"consul-prefix"`
	Postgres       string `setting:"postgres"` // a URL; what it leaves out comes from the PG* variables
	PostgresSchema string `setting:"postgres-schema"`

	Layout   string        `setting:"layout"` // a preset or a list of fields
	Epoch    string        `setting:"epoch"`  // empty: the layout's
	Tick     time.Duration `setting:"tick"`   // 0: the layout's
	Unsigned bool          `setting:"unsigned"`
	Machines string        `setting:"machines"` // such as 37 or 0-255; empty: all
	Shards   string        `setting:"shards"`   // such as 0-99,200
	Workers  int           `setting:"workers"`  // 0: all that the layout has

	LeaseTTL       time.Duration `setting:"lease-ttl"`
	Reservation    time.Duration `setting:"reservation"` // 0: six hours, or LeaseTTL if that is longer
	MaxAge         time.Duration `setting:"max-age"`
	MaxWait        time.Duration `setting:"max-wait"`
	ClockTolerance time.Duration `setting:"clock-tolerance"`
	DrainTime      time.Duration `setting:"drain-time"` // 0: no limit
	Spread         bool          `setting:"spread"`

	HTTP           string `setting:"http"`     // a TCP address for health and metrics
	HTTPIDs        bool   `setting:"http-ids"` // also issue values there
	HTTPTokenFile  string `setting:"http-token-file"`
	Pprof          bool   `setting:"pprof"` // serve /debug/pprof/ on the Unix socket, to root and the daemon's user
	MaxConnections int    `setting:"max-connections"`

	LogLevel  string `setting:"log-level"`  // debug, info, warn or error
	LogFormat string `setting:"log-format"` // json, text, or auto: text on a terminal

	// Reload, if set, is called on SIGHUP for the settings as they are now.
	// Shards and LogLevel take effect; a change to any other is logged as needing a restart.
	Reload func() (Config, error)
}

// DefaultConfig returns the settings of a plain `idgen serve`.
func DefaultConfig() Config {
	return Config{
		SocketMode:     0o666,
		ConsulPrefix:   "idgen",
		PostgresSchema: "idgen",
		Layout:         "thread",
		LeaseTTL:       time.Minute,
		MaxAge:         10 * time.Millisecond,
		MaxWait:        time.Second,
		ClockTolerance: 10 * time.Second,
		DrainTime:      24 * time.Hour,
		Spread:         true,
		MaxConnections: 16384,
		LogLevel:       "info",
		LogFormat:      "auto",
	}
}

// ErrLayoutEnded is the cause of a ConfigError for a layout whose time has run out. Run still starts a daemon that
// has joined its fleet before, since the fleet's sequences and pools outlive its layout.
var ErrLayoutEnded = errors.New("the layout has ended")

// ConfigError is a fault that only a change of settings can mend.
type ConfigError struct {
	Setting string // the name of the flag at fault, if it is one alone
	Err     error
}

func (e *ConfigError) Error() string {
	if e.Setting == "" {
		return e.Err.Error()
	}
	return e.Setting + ": " + e.Err.Error()
}

func (e *ConfigError) Unwrap() error { return e.Err }
