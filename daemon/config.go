package daemon

import (
	"io/fs"
	"time"
)

// The values of Config.Store.
const (
	StoreConsul = "consul"
	StoreLocal  = "local"
)

// Config holds the daemon's settings. Start from DefaultConfig.
// docs/configuration.md describes each under the name of its flag.
type Config struct {
	Socket      string // empty: /run/idgen.sock, or on the embedded store a private path if that is not allowed
	SocketMode  fs.FileMode
	SocketGroup string
	StateDir    string // empty: $STATE_DIRECTORY, else the user's state folder

	Store        string // empty: StoreConsul if Consul is set, else StoreLocal
	Consul       string // empty: $CONSUL_HTTP_ADDR, else the local agent
	ConsulPrefix string

	Layout   string        // a preset or a list of fields
	Epoch    string        // empty: the layout's
	Tick     time.Duration // 0: the layout's
	Unsigned bool
	Machines string // such as 37 or 0-255; empty: all
	Shards   string // such as 0-99,200
	Workers  int    // 0: all that the layout has

	LeaseTTL       time.Duration
	MaxAge         time.Duration
	MaxWait        time.Duration
	ClockTolerance time.Duration
	Spread         bool

	HTTP           string // a TCP address for health and metrics
	HTTPIDs        bool   // also issue values there
	HTTPTokenFile  string
	Pprof          bool // serve /debug/pprof/ on the Unix socket, to root and the daemon's user
	MaxConnections int

	LogLevel  string // debug, info, warn or error
	LogFormat string // json, text, or auto: text on a terminal

	// Reload, if set, is called on SIGHUP for the settings as they are now.
	// Shards and LogLevel take effect; a change to any other is logged as needing a restart.
	Reload func() (Config, error)
}

// DefaultConfig returns the settings of a plain `idgen serve`.
func DefaultConfig() Config {
	return Config{
		SocketMode:     0o666,
		ConsulPrefix:   "idgen",
		Layout:         "thread",
		LeaseTTL:       time.Minute,
		MaxAge:         10 * time.Millisecond,
		MaxWait:        time.Second,
		ClockTolerance: 10 * time.Second,
		Spread:         true,
		MaxConnections: 16384,
		LogLevel:       "info",
		LogFormat:      "auto",
	}
}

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
