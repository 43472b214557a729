package resume

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"
	"time"
)

func (h *heapPages) Uptime() time.Duration { return time.Hour }

// leaveParcel returns the pages of a process that has left a lease and a parcel of many slots.
func leaveParcel(t *testing.T, now time.Time) (*heapPages, []byte) {
	pages, _ := leave(t)
	data := make([]byte, 1000)
	_, _ = rand.Read(data)
	if err := load(t, pages, binding).LeaveParcel(data, now); err != nil {
		t.Fatal(err)
	}
	return pages, data
}

func TestAParcelIsTakenOnceAndLeavesTheLeaseAlone(t *testing.T) {
	now := time.Now()
	pages, data := leaveParcel(t, now)
	record := load(t, pages, binding)
	if found, why := record.Found(); len(found) != 1 || why != nil {
		t.Errorf("found %d leases: %v", len(found), why)
	}
	if got := record.TakeParcel(now).Open(); !bytes.Equal(got, data) {
		t.Errorf("the parcel has %d bytes", len(got))
	}
	if record.TakeParcel(now) != nil || load(t, pages, binding).TakeParcel(now) != nil {
		t.Error("the parcel came a second time")
	}
}

func TestAParcelThatACrashHasTornIsLost(t *testing.T) {
	now := time.Now()
	whole, _ := leaveParcel(t, now)
	for page := 1; page < len(whole.pages); page++ {
		torn := &heapPages{}
		for _, words := range whole.pages {
			torn.pages = append(torn.pages, slices.Clone(words))
		}
		clear(torn.pages[page])
		if load(t, torn, binding).TakeParcel(now).Open() != nil {
			t.Errorf("the parcel came without the page %d", page)
		}
	}
}
