package state

import (
	"os"
	"strings"
)

// BootID names this boot of the machine, or is empty if that is unknown.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
