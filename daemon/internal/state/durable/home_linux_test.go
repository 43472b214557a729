package durable

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain makes the test binary a command too, which saves or loads state/file, for scripts that mount file systems.
func TestMain(m *testing.M) {
	const path = "state/file"
	switch os.Getenv("DURABLE_COMMAND") {
	case "save":
		if err := saveAt(path, sample{}); err != nil {
			panic(err)
		}
	case "load":
		fmt.Println(Load(path, &sample{}))
	default:
		os.Exit(m.Run())
	}
}

// Each script runs in a mount namespace of its own, with $TOP as its scratch folder.
// The time of birth has the steps of the kernel's tick, so a save takes at least one.
const preamble = `set -e
save() { DURABLE_COMMAND=save "$SELF"; sleep 0.011; }
load() { DURABLE_COMMAND=load "$SELF"; }
machine() { echo "$1" >"$TOP/$1"; mount --bind "$TOP/$1" /etc/machine-id; }
layers() { mkdir -p "$TOP/$2" "$TOP/work$2"; mount -t overlay -o "lowerdir=$TOP/$1,upperdir=$TOP/$2,workdir=$TOP/work$2" overlay "$TOP/disk"; }
unplug() { cd "$TOP"; umount disk; }
mkdir disk empty
`

// A fileSystem has the commands that make it and mount it on the folder "disk", and that unmount and mount it again.
type fileSystem struct{ mount, remount string }

var fileSystems = map[string]fileSystem{
	"ext4":      {"truncate -s 8M image; mkfs.ext4 -q -I 256 image; mount -o loop image disk", "unplug; mount -o loop image disk; cd disk"},
	"tmpfs":     {"mount -t tmpfs tmpfs disk", "mount -o remount,size=1M ."},
	"overlayfs": {"layers empty upper", "unplug; layers empty upper; cd disk"},
}

func runScript(t *testing.T, script string) (string, error) {
	self, err := os.Executable()
	check(t, err)
	shell := exec.Command("unshare", "--mount", "sh", "-c", preamble+script)
	shell.Dir = t.TempDir()
	shell.Env = append(os.Environ(), "SELF="+self, "TOP="+shell.Dir, "KUBERNETES_SERVICE_HOST=", "GORACE=atexit_sleep_ms=0")
	output, err := shell.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func TestWhatCountsAsACopy(t *testing.T) {
	for name, disk := range fileSystems {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			setUp := disk.mount + "; cd disk; mkdir state; machine one; "
			if output, err := runScript(t, setUp+`test "$(stat -c %W state)" != 0; test "$(stat -f -c %T "$TOP")" != tmpfs`); err != nil {
				t.Skipf("this needs root, /etc/machine-id, a temporary folder on a disk, and %s with times of birth: %v: %s", name, err, output)
			}
			scripts := map[string]bool{
				"true":                                                  false,
				disk.remount:                                            false,
				"mkdir a; mv state a; cd a":                             false,
				"chown -R 1:1 state":                                    false,
				"cp -a state backup; save":                              false,
				"machine two; machine one":                              false,
				"machine two":                                           true,
				"mv state old; cp -a old state":                         true,
				"mv state old; cp -al old state":                        true,
				"tar cf image state; rm -r state; tar xf image":         true,
				"cp -a state old; save; cp -a old/file state/":          true,
				"cp -a state old; save; save; cp -a old/file state/":    true, // ext4 is back at the same inode
				"export KUBERNETES_SERVICE_HOST=pod; save; machine two": false,
				`mount -t tmpfs tmpfs "$TOP/empty"; machine empty/boot`: false,
			}
			if name == "overlayfs" { // a container from an image whose top layer is the first container's
				scripts["unplug; layers upper second; cd disk"] = true
			}
			for script, copied := range scripts {
				if output, err := runScript(t, setUp+"save; "+script+"; load"); output != fmt.Sprint(copied, " <nil>") {
					t.Errorf("after `%s`, want copied to be %v, got %s, %v", script, copied, output, err)
				}
			}
		})
	}
}

func TestAFileOfAnEarlierReleaseIsAtHomeAnywhere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(`{"format":2,"crc32":2745614147,"data":{}}`), 0o600))
	if copied, err := Load(path, &sample{}); copied || err != nil {
		t.Errorf("got %v, %v", copied, err)
	}
}
