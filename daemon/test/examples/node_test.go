package examples

import (
	"bufio"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

const nodeFrameworks = "clients/node/examples/frameworks"

func TestNodeFrameworks(t *testing.T) {
	t.Parallel()
	need(t, "make", "node", "npm")
	// CHECKPOINT_DISABLE turns off Prisma's telemetry.
	app := copyOf(t, nodeFrameworks, withDaemon(t), "IDGEN_TIMEOUT=60s", "CHECKPOINT_DISABLE=1")
	app.run("npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", buildPackage(t, "node", version))
	tool := func(name string) string { return app.path("node_modules/.bin", name) }

	t.Run("Jest", func(t *testing.T) {
		app.in(t).run(tool("jest"), "--runInBand", "--no-watchman", "--no-cache", "--transform={}", "--testTimeout=120000", "timers.test.cjs")
	})

	for format, file := range map[string]string{"esm": "bundle.mjs", "cjs": "bundle.cjs"} {
		t.Run("a bundle in "+format, func(t *testing.T) {
			alone := newScratch(t, app.env...) // where no node_modules can be found
			app.in(t).run(tool("esbuild"), "bundled.mjs", "--bundle", "--minify", "--platform=node", "--format="+format, "--outfile="+alone.path(file))
			wantLines(t, alone.run("node", file), anID, anID, "1")
		})
	}

	postgres := harness.StartPostgres(t)
	for _, orm := range []string{"drizzle", "typeorm", "prisma"} {
		t.Run(orm, func(t *testing.T) {
			url := postgres.NewDatabase(t)
			postgres.Exec(url, "CREATE TABLE orders (id bigint PRIMARY KEY, item text NOT NULL)")
			app := app.in(t).with("DATABASE_URL=" + url)
			if orm == "prisma" {
				app.run(tool("prisma"), "generate", "--no-hints")
			}
			app.write("record.mjs", recordDrawnIDs)
			app.run(tool("esbuild"), orm+".ts", "--bundle", "--packages=external", "--platform=node", "--format=esm", "--outfile="+orm+".mjs")
			drawn, read, _ := strings.Cut(app.run("node", "--import=./record.mjs", orm+".mjs"), "9007199254740993 old\n")

			wantLines(t, drawn, anID, anID, anID)
			want := strings.Fields(drawn)
			rows := []string{want[0] + " tea", want[1] + " cake", want[2] + " cup"}
			wantLines(t, read, rows...)
			stored := postgres.Exec(url, "SELECT id || ' ' || item FROM orders ORDER BY id")
			wantLines(t, stored, append([]string{"9007199254740993 old"}, rows...)...)
		})
	}
}

// recordDrawnIDs has a program print each ID that it draws, before any ORM has touched it.
const recordDrawnIDs = `
import { Client } from "idgen";
const { nextSync } = Client.prototype;
Client.prototype.nextSync = function () {
  const id = nextSync.call(this);
  console.log(String(id));
  return id;
};`

// in returns the same folder for a subtest.
func (s scratch) in(t *testing.T) scratch {
	s.t = t
	return s
}

func TestNodeRecipesAreFromTheExamples(t *testing.T) {
	const readme = "clients/node/README.md"
	checkExcerpts(t, readme, "ts", nodeFrameworks+"/drizzle.ts", nodeFrameworks+"/typeorm.ts", nodeFrameworks+"/prisma.ts")
}

func TestNodeDrawsSynchronouslyAcrossARestart(t *testing.T) {
	t.Parallel()
	need(t, "make", "node", "npm")
	daemon := harness.StartDaemon(t)
	app := newScratch(t, "IDGEN_SOCKET="+daemon.Socket)
	app.write("package.json", "{}")
	app.write("restart.mjs", readFile(t, "clients/node/test/restart.mjs"))
	app.run("npm", "install", "--offline", "--no-audit", "--no-fund", buildPackage(t, "node", version))

	program := app.command(t.Context(), "node", "restart.mjs", app.path("restarted"))
	program.Stderr = t.Output()
	stdout, err := program.StdoutPipe()
	check(t, err)
	check(t, program.Start())
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	wantLines(t, lines.Text(), "drawing")

	daemon.Kill()
	daemon.Start().WaitReady()
	app.write("restarted", "")
	lines.Scan()
	wantLines(t, lines.Text(), "rising")
	check(t, program.Wait())
}
