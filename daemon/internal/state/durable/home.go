package durable

import (
	"errors"
	"os"
)

// home is what a file lives on. Each save makes a new file and writes that file's home into it. So a copy names
// another home than its own, and so does an older version that was written over the present one.
// A reboot, a remount and a rename change none of it, which is why neither the device nor the path belongs here.
//
// A field is zero where the system does not tell, and all are zero in a file of an earlier release.
type home struct {
	Inode      uint64 `json:"inode,omitempty"`
	Born       int64  `json:"born,omitempty"`        // in nanoseconds since 1970; inodes are used again
	FolderBorn int64  `json:"folder_born,omitempty"` // tells a copy that is made of hard links
	Machine    string `json:"machine,omitempty"`     // tells a copy of the whole disk
}

func homeOf(file, folder *os.File) (home, error) {
	inode, born, err := identify(file)
	_, folderBorn, folderErr := identify(folder)
	return home{Inode: inode, Born: born, FolderBorn: folderBorn, Machine: machineID()}, errors.Join(err, folderErr)
}

// contradicts reports whether the two are known to be different homes.
func (h home) contradicts(other home) bool {
	return differ(h.Inode, other.Inode) || differ(h.Born, other.Born) || differ(h.FolderBorn, other.FolderBorn) || differ(h.Machine, other.Machine)
}

func differ[T comparable](a, b T) bool {
	var unknown T
	return a != b && a != unknown && b != unknown
}
