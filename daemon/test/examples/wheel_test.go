package examples

import (
	"os"
	"path/filepath"
	"testing"
)

// packageName is the file that `make dist` writes for a version.
type packageName struct{ version, file string }

// checkPackages builds a client's package under each version, and the first one twice.
func checkPackages(t *testing.T, client string, names ...packageName) {
	t.Helper()
	const date = "SOURCE_DATE_EPOCH=1767225600"
	contents := map[string]string{}
	for _, name := range append(names, names[0]) {
		path := buildPackage(t, client, name.version, date)
		if filepath.Base(path) != name.file {
			t.Errorf("version %s gave %s, want %s", name.version, filepath.Base(path), name.file)
		}
		content, err := os.ReadFile(path)
		check(t, err)
		if earlier, built := contents[name.version]; built && earlier != string(content) {
			t.Errorf("two builds of %s differ", name.file)
		}
		contents[name.version] = string(content)
	}
}

func TestTheWheelIsReproducibleAndHasAVersionThatPipTakes(t *testing.T) {
	t.Parallel()
	need(t, "make", "python3")
	checkPackages(t, "python",
		packageName{"0.0.0-20261225120000.gabcdef123456", "idgen-0.0.0.dev20261225120000+gabcdef123456-py3-none-any.whl"},
		packageName{"1.2.3-rc.1", "idgen-1.2.3rc1-py3-none-any.whl"},
		packageName{"1.2.3-nightly.2", "idgen-1.2.3.dev0+nightly.2-py3-none-any.whl"})
}
