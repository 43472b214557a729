package backup

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"example.com/idgen/daemon/internal/migrate"
)

// field is a member that the JSON of a record, or of an object within one, can have.
type field struct {
	name         string
	required     bool
	quotedNumber bool         // for which encoding/json takes "null" as null
	object       reflect.Type // of the objects that it holds, if any
}

var fieldsByType sync.Map

func fieldsOf(t reflect.Type) (fields []field) {
	if found, ok := fieldsByType.Load(t); ok {
		return found.([]field)
	}
	for _, declared := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(declared.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		f, held := field{name: name, required: !strings.Contains(options, "omit"), quotedNumber: strings.Contains(options, "string")}, declared.Type
		if held.Kind() == reflect.Pointer || held.Kind() == reflect.Slice {
			held = held.Elem()
		}
		if held.Kind() == reflect.Struct {
			f.object = held
		}
		fields = append(fields, f)
	}
	fieldsByType.Store(t, fields)
	return fields
}

// checkFields refuses JSON that has been decoded as a struct of type t, or as a list of them, if at any depth it lacks a
// field or has a misspelt one. Either would be read as zero, and a counter would start again.
func checkFields(what string, value []byte, t reflect.Type) error {
	objects := make([]map[string]json.RawMessage, 1)
	var into any = &objects[0]
	if value[0] == '[' {
		into = &objects
	}
	if err := json.Unmarshal(value, into); err != nil {
		return err
	}
	for _, given := range objects {
		for _, f := range fieldsOf(t) {
			text, ok := given[f.name]
			if !ok && f.required || string(text) == "null" || string(text) == `"null"` && f.quotedNumber {
				return fmt.Errorf("%s lacks the field %q; give the output of `idgen export` unchanged", what, f.name)
			}
			if delete(given, f.name); ok && f.object != nil {
				if err := checkFields(`"`+f.name+`" of `+what, text, f.object); err != nil {
					return err
				}
			}
		}
		for name := range given {
			if !migrate.DroppedField(name) {
				return fmt.Errorf("%s has a field %.80q, which this idgen does not know; correct its name, or upgrade idgen", what, name)
			}
		}
	}
	return nil
}
