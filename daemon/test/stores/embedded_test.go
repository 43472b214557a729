package stores

import (
	"path/filepath"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/store/embedded"
)

func TestTheEmbeddedStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	keepsTheContract(t, func(t *testing.T) opener {
		return func(time.Duration) subject {
			folder, err := state.Open(filepath.Join(t.TempDir(), "state"))
			subject{T: t}.is(err, nil)
			t.Cleanup(func() { folder.Close() })
			s, err := embedded.Open(folder)
			subject{T: t}.is(err, nil)
			t.Cleanup(func() { s.Close() })
			return subject{t, s}
		}
	})
}
