// Compiles src/ into dist/. npm runs this when it packs the folder or installs from it.
// Checking the types is left to `make lint`.

import { execSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

process.umask(0o022); // an install from the folder is a link to it, which other users may follow

/** Loads TypeScript. For an install from the folder npm has not fetched it, so this does. */
function loadCompiler() {
  const require = createRequire(import.meta.url);
  if (existsSync("node_modules/typescript")) return require("typescript");
  const version = JSON.parse(readFileSync("package.json", "utf8")).devDependencies.typescript;
  // The flags override those of the install that runs this, which are inherited.
  const flags = "--prefix build/compiler --global=false --dry-run=false --no-save --no-audit";
  execSync(`npm install ${flags} typescript@${version}`, { stdio: "inherit" });
  return require("./build/compiler/node_modules/typescript");
}

const ts = loadCompiler();

function compile(settings) {
  const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
  Object.assign(config.compilerOptions, { noCheck: true, types: [] }, settings);
  const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, ".");
  if (ts.createProgram(fileNames, options).emit().emitSkipped) {
    throw new Error("the sources do not compile; run `npx tsc --noEmit` to see why");
  }
}

rmSync("dist", { recursive: true, force: true });
// An ES bundle cannot `require` Node's modules, so bundlers get a form that imports them.
compile({ module: "es2022", moduleResolution: "bundler", declaration: false, outDir: "dist/esm" });
writeFileSync("dist/esm/package.json", '{ "type": "module" }\n');
compile({});
