package harness

import (
	"os"
	"os/exec"
	"testing"
)

// BindMount returns a Daemon.Wrapper under which that daemon alone finds the file or folder source at target.
func BindMount(t testing.TB, source, target string) []string {
	t.Helper()
	wrapper := []string{"unshare", "--mount"}
	if os.Geteuid() != 0 {
		wrapper = append(wrapper, "--map-root-user")
	}
	wrapper = append(wrapper, "sh", "-c", `mount --bind "$1" "$2" && shift 2 && exec "$@"`, "sh", source, target)
	if output, err := exec.Command(wrapper[0], append(wrapper[1:], "true")...).CombinedOutput(); err != nil {
		Skip(t, "a bind mount in a namespace of its own ("+err.Error()+": "+string(output)+")",
			"use Linux with util-linux, as root or with user namespaces allowed")
	}
	return wrapper
}
