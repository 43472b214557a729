package memory

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestASavedPoolRegainsItsLengthFromItsRecord(t *testing.T) {
	var saved Counter
	err := json.Unmarshal([]byte(`{"next":"1050000","record":{"next":"1050000","length":7,"base":"1000000"}}`), &saved)
	if want := (Position{Next: 1_050_000, Length: 7, Base: 1_000_000}); err != nil || saved.Position != want {
		t.Errorf("got %+v, %v", saved.Position, err)
	}
}

func TestACounterComesBackAsItWasSaved(t *testing.T) {
	for _, saved := range []Counter{
		{Position: Position{Next: 9, Length: 7, Base: 2, Life: 1}, NeedsRecovery: true, Record: []byte(`{"a":1,"record":{}}`)},
		{Position: Position{Next: 9, Value: 10, Revision: 3}, Record: []byte(`{}`)},
	} {
		data, _ := json.Marshal(saved)
		var got Counter
		if err := got.UnmarshalJSON(data); err != nil || !reflect.DeepEqual(got, saved) {
			t.Errorf("%s came back as %+v, %v", data, got, err)
		}
	}
}
