package exportfile

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

func sample(t *testing.T) string {
	text, err := os.ReadFile("../../../../daemon/internal/admin/backup/testdata/export.json")
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

func TestOnlyWhiteSpaceIsLeftOut(t *testing.T) {
	for _, text := range []string{sample(t), `{}`, ` { "pools" : null, "scopes" : { }, "more" : [ 1, "a  b", 18446744073709551615 ] } `} {
		var want bytes.Buffer
		if err := json.Compact(&want, []byte(text)); err != nil {
			t.Fatal(err)
		}
		if got, err := Read("it", iotest.OneByteReader(strings.NewReader(text))); err != nil || string(got) != want.String() {
			t.Errorf("got %s, %v; want %s", got, err, want.String())
		}
	}
}

func TestWhatIsNotOneWholeObjectIsRefused(t *testing.T) {
	whole := sample(t)
	texts := []string{whole + whole, whole + "x", `[]`, `{"pools":[]}`, `{"format":1 2}`, `{"a":1 "b":2}`, `{"a":1,}`, `{"pools":{"a":1]}`}
	for end := 0; end < len(whole); end += 37 {
		texts = append(texts, whole[:end])
	}
	for _, text := range append(texts, whole[:len(whole)-1]) {
		if got, err := Read("it", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "not the whole output") {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}
