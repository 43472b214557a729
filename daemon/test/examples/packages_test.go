package examples

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// version is that of the packages that the examples run on.
const version = "0.0.0-20261225120000.gabcdef123456"

// builtTwice returns a client's package, after checking its name, and that a second build gives the same bytes.
func builtTwice(t *testing.T, client, file string) string {
	t.Helper()
	var path string
	var contents [2][]byte
	for i := range contents {
		path = buildPackage(t, client, version, "SOURCE_DATE_EPOCH=1767225600")
		var err error
		contents[i], err = os.ReadFile(path)
		check(t, err)
	}
	if filepath.Base(path) != file || !bytes.Equal(contents[0], contents[1]) {
		t.Errorf("want the same %s twice, got %s with %d and %d bytes", file, filepath.Base(path), len(contents[0]), len(contents[1]))
	}
	return path
}

func TestTheWheelHasAVersionThatPipTakes(t *testing.T) {
	t.Parallel()
	need(t, "make", "python3")
	for release, want := range map[string]string{
		"1.2.3-rc.1": "idgen-1.2.3rc1-py3-none-any.whl", "1.2.3-nightly.2": "idgen-1.2.3.dev0+nightly.2-py3-none-any.whl",
	} {
		if got := filepath.Base(buildPackage(t, "python", release)); got != want {
			t.Errorf("version %s gave %s, want %s", release, got, want)
		}
	}
}
