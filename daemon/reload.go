//go:build unix

package daemon

import (
	"reflect"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/lease"
)

// reload applies the settings that can change while the daemon runs. If any setting is wrong, nothing changes.
func (d *daemon) reload() {
	notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
	defer notify(systemd.SdNotifyReady)
	if d.Reload == nil {
		return
	}
	config, err := d.Reload()
	var next *plan
	if err == nil {
		next, err = config.plan()
	}
	if err != nil {
		d.log.Error("cannot reload; keeping the settings in use", zap.Error(err))
		return
	}
	d.logs.level.SetLevel(next.level)
	if lease.LeasesShards(d.layout) && next.layout.String() == d.layout.String() {
		d.node.Leases.SetShards(next.numbers)
	}
	if fixed := needRestart(d.Config, next.Config); len(fixed) > 0 {
		d.log.Warn("some changed settings need a restart", zap.Strings("settings", fixed))
	}
	d.log.Info("reloaded", zap.String("shards", next.Shards), zap.Stringer("log_level", next.level))
}

// needRestart names the settings that differ and that a reload does not apply.
func needRestart(running, wanted Config) (names []string) {
	wanted.Shards, wanted.LogLevel = running.Shards, running.LogLevel
	a, b := reflect.ValueOf(running), reflect.ValueOf(wanted)
	for i := range a.NumField() {
		if a.Field(i).Comparable() && !a.Field(i).Equal(b.Field(i)) {
			names = append(names, a.Type().Field(i).Tag.Get("setting"))
		}
	}
	return names
}
