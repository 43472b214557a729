package backup

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"example.com/idgen/daemon/internal/migrate"
	"example.com/idgen/daemon/internal/record"
)

// fields are the members that the JSON of a record can have, and those that it always has.
type fields struct{ known, required []string }

var fieldsByType sync.Map

func fieldsOf(t reflect.Type) fields {
	if found, ok := fieldsByType.Load(t); ok {
		return found.(fields)
	}
	var found fields
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		if found.known = append(found.known, name); !strings.Contains(options, "omit") {
			found.required = append(found.required, name)
		}
	}
	fieldsByType.Store(t, found)
	return found
}

// checkFields refuses the JSON of r if it lacks a field or has a misspelt one. Either would be read as zero, and a counter would start again.
func checkFields(what string, value []byte, r record.Record) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(value, &given); err != nil {
		return err
	}
	expected := fieldsOf(reflect.TypeOf(r).Elem())
	for _, name := range expected.required {
		if text, ok := given[name]; !ok || string(text) == "null" || string(text) == `"null"` {
			return fmt.Errorf("%s lacks the field %q; give the output of `idgen export` unchanged", what, name)
		}
	}
	for name := range given {
		if !slices.Contains(expected.known, name) && !migrate.DroppedField(name) {
			return fmt.Errorf("%s has a field %.80q, which this idgen does not know; correct its name, or upgrade idgen", what, name)
		}
	}
	return nil
}
