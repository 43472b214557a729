// Compiles src/ into dist/. npm runs this when it packs the folder or installs from it.
// Checking the types is left to `make lint`.

import { execSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";

process.umask(0o022); // an install from the folder is a link to it, which other users may follow

// For such an install, npm leaves the compiler out. Its settings for that install are inherited.
if (!existsSync("node_modules/typescript")) {
  execSync("npm ci --include=dev --ignore-scripts --global=false --prefix .", { stdio: "inherit" });
}
const { default: ts } = await import("typescript");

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
