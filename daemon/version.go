package daemon

import (
	"cmp"
	"runtime/debug"
)

// Set by the linker in release builds.
var version, commit string

// Version returns the release, followed by the commit if that is known.
func Version() string {
	release, revision := buildVersion()
	if revision == "" {
		return release
	}
	return release + " (commit " + revision + ")"
}

func buildVersion() (release, revision string) {
	release, revision = version, commit
	if info, ok := debug.ReadBuildInfo(); ok {
		if release == "" && info.Main.Version != "(devel)" {
			release = info.Main.Version
		}
		for _, setting := range info.Settings {
			if revision == "" && setting.Key == "vcs.revision" {
				revision = setting.Value
			}
		}
	}
	return cmp.Or(release, "devel"), revision
}
