package state

import "syscall"

// bootID names this boot of the machine, or is empty if that is unknown.
func bootID() string {
	id, _ := syscall.Sysctl("kern.bootsessionuuid")
	return id
}
