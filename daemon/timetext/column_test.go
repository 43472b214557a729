package timetext

import (
	"testing"
	"time"
)

func TestAColumnReadsEachFormAsIfItCameAlone(t *testing.T) {
	moment := time.Date(2026, time.March, 11, 10, 9, 8, 0, time.FixedZone("", 5*3600+1800))
	all := forms()
	for _, f := range all {
		text := moment.Format(f.layout)
		want, _, err := ParseSpan(text, moment)
		for _, usual := range all {
			if got, gotErr := (&Column{usual}).Parse(text); !got.Equal(want) || (gotErr == nil) != (err == nil) {
				t.Errorf("after %s, %s is %v, %v; want %v, %v", usual.layout, text, got, gotErr, want, err)
			}
		}
	}
}
