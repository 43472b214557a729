package backup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"
)

// eachObject calls visit with every object within a value, and its path.
func eachObject(path string, value any, visit func(path string, object map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		visit(path, value)
		for name, member := range value {
			eachObject(path+"/"+name, member, visit)
		}
	case []any:
		for _, element := range value {
			eachObject(path, element, visit)
		}
	}
}

func TestNoFieldOfAnyPartCanBeLostUnnoticed(t *testing.T) {
	// A record is written without these while they are zero, so only their being misspelt or null can be told.
	optional := regexp.MustCompile(`^/(fleet/longest_reservation_ms|past/margins|machines/7/(member|ttl_ms|reservation_ms|version|newest_format)|` +
		`(sequences|scopes|pools)/.*/(floor|pace|scope|filter|added|retired|marks))$`)
	text, err := os.ReadFile("testdata/nested.json")
	if err != nil {
		t.Fatal(err)
	}
	var file map[string]any
	if _, err := Parse(bytes.NewReader(text)); err != nil || json.Unmarshal(text, &file) != nil {
		t.Fatal(err)
	}
	wantRefusal := func(change string) {
		changed, _ := json.Marshal(file) // It was JSON.
		if _, err := Parse(bytes.NewReader(changed)); err == nil {
			t.Errorf("the file is accepted with %s", change)
		}
	}
	eachObject("", file, func(path string, object map[string]any) {
		holdsRecords := slices.Contains([]string{"/machines", "/sequences", "/scopes", "/pools"}, path)
		for _, name := range slices.Sorted(maps.Keys(object)) {
			value := object[name]
			object[name] = nil
			wantRefusal(fmt.Sprint(path, "/", name, " null"))
			if delete(object, name); !holdsRecords {
				if !optional.MatchString(path + "/" + name) {
					wantRefusal(fmt.Sprint(path, "/", name, " missing"))
				}
				object[name+"x"] = value
				wantRefusal(fmt.Sprint(path, "/", name, " misspelt"))
				delete(object, name+"x")
			}
			object[name] = value
		}
	})
}

func TestARefusalNamesTheLine(t *testing.T) {
	text := "{\n  \"format\": 2,\n\n  \"retired\": %s,\n  \"past\": {}\n}\n"
	wantRefused(t, fmt.Appendf(nil, text, "NaN"), "near line 4, the file is not JSON")
	wantRefused(t, fmt.Appendf(nil, text, `"no"`), `near line 4, the file's "retired"`)
}
