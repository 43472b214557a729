//go:build unix

package daemon

import (
	"errors"
	"path/filepath"

	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/resume"
)

// openResumeRecord returns the record that belongs to the state folder, and the function that closes it.
// A daemon that cannot have a record runs without one, so the record then only says why.
func (p *plan) openResumeRecord(folder *state.Folder, past state.Past) (_ *resume.Record, closeRecord func(keep bool)) {
	boot := state.BootID()
	if boot == "" {
		return resume.None(errors.New("this system does not tell one boot from the next; mount /proc")), func(bool) {}
	}
	// A copy of the state folder has the same member name, and a container can have the same path, but not both.
	path, _ := filepath.Abs(folder.Path())
	file, err := resume.Open(p.RunDir, past.Memory.Member+" "+path)
	if err != nil {
		return resume.None(err), func(bool) {}
	}
	// No setting voids the record. Each lease in it names its fleet, which fixes the layout, and its number.
	record, err := resume.Load(file, resume.Binding{Boot: boot, File: file.Identity()})
	if err != nil {
		file.Close(false)
		return resume.None(err), func(bool) {}
	}
	return record, file.Close
}
