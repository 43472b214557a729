package harness

import (
	"errors"
	"os"
	"path/filepath"
)

// ResumeHeaderSize is how many bytes of a resume record say which boot and file it belongs to. Its slots follow.
const ResumeHeaderSize = 128

// ResumeRecord returns the path of the daemon's resume record.
func (d *Daemon) ResumeRecord() string {
	d.t.Helper()
	paths, err := filepath.Glob(filepath.Join(d.RunDir, "resume-*"))
	if err != nil || len(paths) != 1 {
		d.t.Fatalf("the run folder holds the records %q, %v", paths, err)
	}
	return paths[0]
}

// InheritFrom gives the daemon's next process the lease and the blocks that another has left, as a clone of that one's machine would have them.
// Neither may be running.
func (d *Daemon) InheritFrom(other *Daemon) {
	d.t.Helper()
	own, ownErr := os.ReadFile(d.ResumeRecord())
	theirs, theirErr := os.ReadFile(other.ResumeRecord())
	must(d.t, errors.Join(ownErr, theirErr))
	must(d.t, os.WriteFile(d.ResumeRecord(), append(own[:ResumeHeaderSize], theirs[ResumeHeaderSize:]...), 0o600))
}
