package examples

import (
	"bufio"
	"flag"
	"regexp"
	"slices"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

var withPrisma = flag.Bool("prisma", false, "also test the recipe for Prisma, which installs 200 MB")

const nodeExamples = "clients/node/examples/"

// nodeApp returns a copy of an example with its dependencies and today's client installed.
func nodeApp(t *testing.T, example, socket string) scratch {
	t.Helper()
	app := copyOf(t, nodeExamples+example, "IDGEN_SOCKET="+socket, "IDGEN_TIMEOUT=60s")
	app.run("npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", buildPackage(t, "node", version))
	return app
}

func TestNodeFrameworks(t *testing.T) {
	t.Parallel()
	need(t, "make", "node", "npm")
	daemon := harness.StartDaemon(t)
	app := nodeApp(t, "frameworks", daemon.Socket)

	t.Run("Jest", func(t *testing.T) {
		app.in(t).run("node_modules/.bin/jest", "--runInBand", "--no-watchman", "--cacheDirectory="+t.TempDir(), "--transform={}", "--testTimeout=120000")
	})
	for format, file := range map[string]string{"esm": "bundle.mjs", "cjs": "bundle.cjs"} {
		t.Run("a bundle in "+format, func(t *testing.T) {
			alone := newScratch(t, app.env...) // where no node_modules can be found
			app.in(t).run(esbuild, "bundled.mjs", "--bundle", "--minify", "--platform=node", "--format="+format, "--outfile="+alone.path(file))
			wantLines(t, alone.run("node", file), anID, anID, "1")
		})
	}
	postgres := harness.StartPostgres(t)
	for _, orm := range []string{"drizzle", "typeorm"} {
		t.Run(orm, func(t *testing.T) { storesWhatItDrew(t, app.in(t), postgres, orm) })
	}
	t.Run("nextSync across a restart", func(t *testing.T) { drawsAcrossARestart(t, app.in(t), daemon) })
}

func TestNodePrisma(t *testing.T) {
	if !*withPrisma {
		t.Skip("it needs -prisma")
	}
	need(t, "make", "node", "npm")
	app := nodeApp(t, "prisma", harness.StartDaemon(t).Socket)
	postgres := harness.StartPostgres(t)
	app = app.with("CHECKPOINT_DISABLE=1") // which turns off Prisma's telemetry
	app.with("DATABASE_URL="+postgres.NewDatabase(t)).run("node_modules/.bin/prisma", "generate", "--no-hints")
	storesWhatItDrew(t, app, postgres, "prisma")
}

const esbuild = "node_modules/.bin/esbuild"

// storesWhatItDrew runs an ORM's example, and compares the IDs that it drew with those that it read back and those in the table.
func storesWhatItDrew(t *testing.T, app scratch, postgres *harness.Postgres, orm string) {
	t.Helper()
	const old = "9007199254740993 old" // a row with a key of its own, 2^53 + 1
	url := postgres.NewDatabase(t)
	postgres.Exec(url, "CREATE TABLE orders (id bigint PRIMARY KEY, item text NOT NULL)")
	app.write("record.mjs", recordDrawnIDs)
	app.run(esbuild, orm+".ts", "--bundle", "--packages=external", "--platform=node", "--format=esm", "--outfile="+orm+".mjs")
	output := app.with("DATABASE_URL="+url).run("node", "--import=./record.mjs", orm+".mjs")

	drawn := regexp.MustCompile(`(?m)^`+anID+`$`).FindAllString(output, -1)
	if len(drawn) != 3 {
		t.Fatalf("want three IDs to be drawn, got:\n%s", output)
	}
	rows := []string{old, drawn[0] + " tea", drawn[1] + " cake", drawn[2] + " cup"}
	wantLines(t, output, slices.Concat(drawn, rows)...)
	wantLines(t, postgres.Exec(url, "SELECT id || ' ' || item FROM orders ORDER BY id"), rows...)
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
	checkExcerpts(t, "clients/node/README.md", "ts",
		nodeExamples+"frameworks/drizzle.ts", nodeExamples+"frameworks/typeorm.ts", nodeExamples+"prisma/prisma.ts")
}

func drawsAcrossARestart(t *testing.T, app scratch, daemon *harness.Daemon) {
	t.Helper()
	app.write("restart.mjs", readFile(t, "clients/node/test/restart.mjs"))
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
