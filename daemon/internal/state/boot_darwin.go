package state

import "syscall"

// BootID names this boot of the machine, or is empty if that is unknown.
func BootID() string {
	id, _ := syscall.Sysctl("kern.bootsessionuuid")
	return id
}
