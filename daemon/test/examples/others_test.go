package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestNode(t *testing.T) {
	t.Parallel()
	need(t, "make", "node", "npm")
	app := copyOf(t, "clients/node/examples", withoutDaemon(t))
	app.write("package.json", "{}")
	app.run("npm", "install", "--offline", "--no-audit", "--no-fund", builtTwice(t, "node", "idgen-"+version+".tgz"))
	if output := app.run("node", "--test", "--test-reporter=tap", "invoices.test.mjs"); !strings.Contains(output, "# pass 2\n") {
		t.Error(output)
	}
}

func TestHibernate(t *testing.T) {
	t.Parallel()
	need(t, "make", "mvn")
	url := strings.Replace(harness.StartPostgres(t).NewDatabase(t), "postgresql://postgres@", "jdbc:postgresql://", 1) + "?user=postgres"
	app := copyOf(t, "clients/java/example", "DATABASE_URL="+url, withDaemon(t))
	maven := func(args ...string) string {
		output := app.run(append([]string{"mvn", "--batch-mode", "--quiet", "-Didgen.version=" + version}, args...)...)
		return strings.ReplaceAll(output, "\x1b[0m", "")
	}
	// The jar is installed and named as the README says.
	const readme = "clients/java/README.md"
	install := strings.Replace(codeBlocks(t, readme, "sh")[0], "idgen-VERSION.jar", builtTwice(t, "java", "idgen-"+version+".jar"), 1)
	maven(strings.Fields(install)[1:]...)
	if dependency := strings.Replace(codeBlocks(t, readme, "xml")[0], "VERSION", "${idgen.version}", 1); !isExcerpt(dependency, readFile(t, "clients/java/example/pom.xml")) {
		t.Errorf("the example does not depend on:\n%s", dependency)
	}
	wantLines(t, maven("test", "exec:java"), anID+" tea", anID+" cake", anID+" cup", "3 in the last hour")
	for class, tests := range map[string]string{"ShopTest": "2", "MappingTest": "17"} {
		report, err := os.ReadFile(app.path("target/surefire-reports/shop." + class + ".txt"))
		if check(t, err); !strings.Contains(string(report), "Tests run: "+tests+", Failures: 0, Errors: 0, Skipped: 0") {
			t.Errorf("%s", report)
		}
	}
}

func TestEveryClientHasTheJarsVersion(t *testing.T) {
	pattern := regexp.MustCompile(`(?im)^[ "<]*(?:idgen\.)?version[ ":=>]+([0-9][^"<\s]*)`)
	want := pattern.FindStringSubmatch(readFile(t, "clients/java/pom.xml"))[1]
	for _, file := range []string{"java/example/pom.xml", "c/Makefile", "node/package.json", "python/pyproject.toml", "rust/Cargo.toml"} {
		if !slices.ContainsFunc(pattern.FindAllStringSubmatch(readFile(t, "clients/"+file), 2), func(match []string) bool { return match[1] == want }) {
			t.Errorf("clients/%s does not have the version %s", file, want)
		}
	}
}

func TestTokio(t *testing.T) {
	t.Parallel()
	need(t, "make", "cargo")
	// The dependencies are compiled into the checkout's ignored folder, where they last from run to run.
	target := "CARGO_TARGET_DIR=" + filepath.Join(harness.Root(t), "clients/rust/target/example")
	app := copyOf(t, "clients/rust/example", target, "DATABASE_URL="+harness.StartPostgres(t).NewDatabase(t), withDaemon(t))
	app.run("tar", "-xzf", builtTwice(t, "rust", "idgen-"+version+".crate"))
	app.write("Cargo.toml", strings.Replace(readFile(t, "clients/rust/example/Cargo.toml"), `path = ".."`, `path = "idgen-`+version+`"`, 1))
	// In CI the build goes through clippy, which saves `make lint` from compiling the dependencies too.
	if os.Getenv("CI") == "true" {
		app = app.with("RUSTC_WORKSPACE_WRAPPER=clippy-driver")
	}
	wantLines(t, app.run("cargo", "run", "--quiet"), anID+" tea", anID+" cake", "2 within an hour of now")
	if output := app.with(withoutDaemon(t)).run("cargo", "test", "--quiet"); !strings.Contains(output, "1 passed") {
		t.Error(output)
	}
}

// TestGo follows the client's README under the oldest Go that it names.
func TestGo(t *testing.T) {
	t.Parallel()
	need(t, "make")
	const readme = "clients/go/README.md"
	app := newScratch(t, withDaemon(t), "GOTOOLCHAIN=go1.22.12", "CGO_ENABLED=0")
	app.run("go", "version") // which downloads that toolchain
	app = app.with("GOPROXY=off")
	samples := codeBlocks(t, readme, "go")
	app.write("go.mod", "module example.org/user\n\ngo 1.22\n")
	app.write("main.go", samples[0])
	app.write("orders.go", `package main; import ("context"; "database/sql"; "time"; idgen "example.com/idgen/clients/go")`+"\n"+samples[1])
	app.write("main_test.go", `package main; import ("context"; "testing"; "example.com/idgen/clients/go/idgentest")`+"\n"+samples[2])
	app.write("users.go", `package main; import ("encoding/json"; "errors"; "net/http"; "example.com/idgen/clients/go/publicid")`+"\n"+samples[3])
	archive := builtTwice(t, "go", "idgen-go-"+version+".tar.gz")
	app.run("sh", "-ec", strings.Replace(codeBlocks(t, readme, "sh")[0], "/path/to/idgen-go-VERSION.tar.gz", archive, 1))

	wantLines(t, app.run("go", "list", "-m", "-f", "{{.Path}} {{.GoVersion}}", "all"), `example.org/user 1\.22`, `example.com/idgen 1\.22`)
	wantLines(t, app.run("go", "run", "."), anID)
	wantLines(t, app.with(withoutDaemon(t)).run("go", "test", "-vet=off", "-v"), "=== RUN +TestInvoiceNumbers", "--- PASS.*", "PASS", "ok.*")
}
