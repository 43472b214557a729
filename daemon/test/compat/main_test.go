package compat

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// everyField is a layout with which one daemon serves every kind of request.
const everyField = "time:41,shard:8,machine:5,counter:9"

func TestMain(m *testing.M) {
	// Much of the time goes on waiting for leases and for other processes.
	_ = flag.Set("test.parallel", "4") // the flag exists, and the command line overrides it
	os.Exit(m.Run())
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// version is one of the two builds of idgen.
type version struct {
	name   string
	binary func(testing.TB) string
}

var (
	released = version{"released", harness.ReleasedBinary}
	today    = version{"today", harness.Binary}
)

// newDaemon prepares a daemon of this version without starting it.
func (v version) newDaemon(t *testing.T, flags ...string) *harness.Daemon {
	t.Helper()
	d := harness.NewDaemon(t, flags...)
	d.Binary = v.binary(t)
	return d
}

// startWithCounters starts a daemon that has the sequence "orders", the family "invoices" and the pool "links".
func (v version) startWithCounters(t *testing.T, flags ...string) *harness.Daemon {
	t.Helper()
	d := v.newDaemon(t, flags...).Start().WaitReady()
	d.Run("sequence", "create", "orders")
	d.Run("sequence", "create", "invoices", "--scoped")
	d.Run("keys", "create", "links", "--ttl", "1h")
	return d
}

// matches returns an error unless the regular expression matches somewhere in text.
func matches(text, pattern string) error {
	if !regexp.MustCompile(pattern).MatchString(text) {
		return fmt.Errorf("want a match of %q in: %.1000s", pattern, text)
	}
	return nil
}

// shape is the set of paths in some JSON values, each with its type, as in ".machines[].number float64".
type shape map[string]bool

func shapeOf(t *testing.T, text string) shape {
	t.Helper()
	found := shape{}
	decoder := json.NewDecoder(strings.NewReader(text))
	for decoder.More() {
		var value any
		if err := decoder.Decode(&value); err != nil {
			t.Fatalf("%v in: %.1000s", err, text)
		}
		found.add("", value)
	}
	return found
}

func (s shape) add(path string, value any) {
	s[fmt.Sprintf("%s %T", path, value)] = true
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			s.add(path+"."+key, member)
		}
	case []any:
		for _, item := range value {
			s.add(path+"[]", item)
		}
	}
}

// removedField finds the fields of a recovery that told of other daemons' reports and of their memory. Today it consults neither.
// Warnings are left out too, since they come and go.
var removedField = regexp.MustCompile(`^\.(wait_ms|counters\[]\.remembered|warnings(\[])?) `)

// keeps returns an error unless s has all that earlier has. It may have more.
func (s shape) keeps(earlier shape) error {
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(earlier)), func(path string) bool { return s[path] || removedField.MatchString(path) })
	if len(lost) > 0 {
		return fmt.Errorf("the JSON has lost the release's %q", lost)
	}
	return nil
}
