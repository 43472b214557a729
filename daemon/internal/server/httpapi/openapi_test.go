package httpapi

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"example.com/idgen/protocol"
)

func description(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData(openAPI)
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestOpenAPIDescribesExactlyTheRoutes(t *testing.T) {
	tags := map[audience]string{anyone: "health", readers: "state", consumers: "values", admins: "admin"}
	var served, described []string
	for _, r := range routes {
		served = append(served, strings.Join(append([]string{r.method, r.pattern, tags[r.audience]}, r.parameters...), " "))
	}
	for path, item := range description(t).Paths.Map() {
		for method, operation := range item.Operations() {
			words := append([]string{method, path}, operation.Tags...)
			for _, parameter := range operation.Parameters {
				words = append(words, parameter.Value.Name)
			}
			described = append(described, strings.Join(words, " "))
		}
	}
	slices.Sort(served)
	slices.Sort(described)
	if !slices.Equal(served, described) {
		t.Errorf("served:\n%s\n\ndescribed:\n%s", strings.Join(served, "\n"), strings.Join(described, "\n"))
	}
}

func TestOpenAPISchemasMatchTheJSONShapes(t *testing.T) {
	schemas := description(t).Components.Schemas
	shapes := []any{
		protocol.Values{}, protocol.Bounds{}, protocol.ErrorReply{}, protocol.ErrorDetail{}, protocol.DaemonStatus{}, protocol.TokenFile{},
		protocol.Machines{}, protocol.Machine{}, protocol.Repair{}, protocol.SetAside{}, protocol.Fleet{}, protocol.FailingCounter{}, protocol.ValuesInHand{},
		protocol.Callers{}, protocol.CallerUser{}, protocol.CallerDraw{}, protocol.CallerProcess{},
		protocol.SequenceSettings{}, protocol.Sequence{}, protocol.Sequences{}, protocol.Advance{}, protocol.PoolSettings{},
		protocol.Pool{}, protocol.Pools{}, protocol.Imported{}, protocol.Recovery{}, protocol.RecoveredCounter{},
		protocol.PoolChanges{}, protocol.Deleted{}, protocol.Declaration{}, protocol.Applied{}, protocol.Difference{},
	}
	for _, shape := range shapes {
		typ := reflect.TypeOf(shape)
		want, got := map[string]string{}, map[string]string{}
		for field := range typ.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			want[name] = jsonType(field.Type, strings.Contains(options, "string"))
		}
		for name, property := range schemas[typ.Name()].Value.Properties {
			got[name] = property.Value.Type.Slice()[0]
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s is described as\n%v, but is\n%v", typ.Name(), got, want)
		}
	}
}

func jsonType(typ reflect.Type, quoted bool) string {
	switch kind := typ.Kind(); {
	case quoted || kind == reflect.String || typ == reflect.TypeFor[time.Time]():
		return "string"
	case kind == reflect.Pointer:
		return jsonType(typ.Elem(), false)
	case kind == reflect.Bool:
		return "boolean"
	case kind == reflect.Float64:
		return "number"
	case kind == reflect.Slice:
		return "array"
	case kind == reflect.Struct || kind == reflect.Map:
		return "object"
	}
	return "integer"
}
