package lease

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"37": "37", " 200 , 0 - 99,": "0-99,200", "5,3-4,4-7,8": "3-8", "": "",
		"1024": "1024 does not fit the layout, which has the numbers 0 to 1023",
		"9-3":  `"9-3" is not a number or a rising range`, "-1": `"-1" is not`, "1-2-3": `"1-2-3" is not`, "1 2": `"1 2" is not`,
	} {
		numbers, err := ParseNumbers(text, 1024)
		if err == nil && numbers.String() != want || err != nil && (want == "" || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%q gives %q, %v; want %q", text, numbers, err, want)
		}
	}
}

func TestNumbersActAsASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := rapid.SliceOf(rapid.Uint64Range(0, 40)).Draw(t, "numbers")
		numbers, err := ParseNumbers(Of(given...).String(), 41)
		want := slices.Compact(slices.Sorted(slices.Values(given)))
		if err != nil || !slices.Equal(slices.Collect(numbers.All()), want) || numbers.Len() != uint64(len(want)) {
			t.Fatalf("got %v, %v; want %v", numbers, err, want)
		}
		for n := range uint64(42) {
			if i, has := slices.BinarySearch(want, n); numbers.Has(n) != has || has && numbers.At(uint64(i)) != n {
				t.Fatalf("%v is wrong about %d", numbers, n)
			}
		}
	})
}
