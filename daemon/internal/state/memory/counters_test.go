package memory

import (
	"encoding/json"
	"testing"
)

func TestASavedPoolRegainsItsLengthFromItsRecord(t *testing.T) {
	var saved Counter
	err := json.Unmarshal([]byte(`{"next":"1050000","record":{"next":"1050000","length":7,"base":"1000000"}}`), &saved)
	if want := (Position{Next: 1_050_000, Length: 7, Base: 1_000_000}); err != nil || saved.Position != want {
		t.Errorf("got %+v, %v", saved.Position, err)
	}
}
