package counter

import (
	"context"
	"errors"
	"strings"

	"example.com/idgen/daemon/internal/store"
)

// Walk calls visit with the counters of a kind whose names start with prefix and sort above after, in order, until
// visit returns false. It remembers none of them. If some are unreadable, it visits the others and returns record.ErrUnreadable.
func (a *Allocator) Walk(ctx context.Context, kind *Kind, prefix, after string, visit func(Named) bool) error {
	var unreadable []error
	err := store.Walk(ctx, a.config.Store, kind.Folder+prefix, kind.Folder+after, func(entry store.Entry) bool {
		name := strings.TrimPrefix(entry.Key, kind.Folder)
		if kind.CheckName(name) != nil {
			return true // such as the key that Consul's web interface makes for a folder
		}
		r, err := kind.Decode(name, entry.Value)
		if err != nil {
			unreadable = append(unreadable, err)
			return true
		}
		return visit(Named{kind, name, r})
	})
	if err != nil {
		return err
	}
	return errors.Join(unreadable...)
}
