import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { test } from "node:test";
import { promisify } from "node:util";
import * as idgen from "idgen";
import { start } from "./fake-daemon.mjs";

const thousand = (call) => Array.from({ length: 1000 }, call);
const oneToThousand = thousand((_, i) => BigInt(i + 1));

test("import and require give the same classes", () => {
  const required = createRequire(import.meta.url)("idgen");
  assert.ok(required.Client);
  for (const [name, value] of Object.entries(required)) assert.equal(idgen[name], value);
});

test("1,000 calls are all sent on one connection before any is answered", async (t) => {
  const { daemon, client } = await start(t);
  daemon.hold();
  const calls = thousand(() => client.nextInSequence("orders"));
  await daemon.requests(1000);
  daemon.release();
  assert.deepEqual(await Promise.all(calls), oneToThousand);
  assert.equal(daemon.sockets.length, 1);
});

test("1,000 calls of next share one request, and rise in the order of calling", async (t) => {
  const { daemon, client } = await start(t);
  assert.deepEqual(await Promise.all(thousand(() => client.next())), oneToThousand);
  assert.deepEqual(daemon.counts, [1000]);
});

test("a process lives while a call is open, and exits when the client is idle", async (t) => {
  const { client } = await start(t);
  const script = `new (require("idgen").Client)({ timeoutMs: Infinity }).nextString().then(console.log)`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", script], {
    cwd: new URL("..", import.meta.url),
    env: { ...process.env, IDGEN_SOCKET: client.socket },
    timeout: 60_000,
  });
  assert.equal(stdout, "1\n");
});

test("close lets open calls finish, then hangs up", async (t) => {
  const { daemon, client } = await start(t);
  const call = client.next();
  client.close();
  await daemon.requests(1);
  const hungUp = once(daemon.sockets[0], "end");
  assert.equal(await call, 1n);
  await hungUp;
  assert.equal(await client.next(), 2n);
});

test("single values have JavaScript types", async (t) => {
  const { daemon, client } = await start(t);
  daemon.replies = {
    1: [
      0,
      Buffer.from("ready=true\nmachine=0\nlayout=time:41,counter:8\nepoch_ms=5\ntick_ms=10\n"),
    ],
    5: [0, Buffer.from("\0\0\0\0\0\0\0\0x7-Qa_\n")],
  };
  const { ready, machine, epoch, tickMs } = await client.info();
  assert.deepEqual([ready, machine, epoch, tickMs], [true, 0, new Date(5), 10]);
  assert.deepEqual(await client.key("links"), { text: "x7-Qa_", expires: null });
  assert.equal(await client.nextInShard(3), 1n);
});

test("jsonReplacer keeps every digit", () => {
  const json = JSON.stringify({ ids: [2n ** 63n + 1n], n: 1 }, idgen.jsonReplacer);
  assert.equal(json, '{"ids":["9223372036854775809"],"n":1}');
});

test("bad arguments reject before anything is sent", async (t) => {
  const { daemon, client } = await start(t);
  for (const n of [-1, 1.5, NaN, "3", undefined]) await assert.rejects(client.take(n), RangeError);
  for (const id of [2 ** 60, "", "0x10", null]) await assert.rejects(client.after(id), TypeError);
  for (const id of [-1n, 2n ** 64n]) await assert.rejects(client.decode(id), RangeError);
  await assert.rejects(client.nextInSequence(), TypeError);
  assert.throws(() => new idgen.Client(client.socket), TypeError);
  assert.throws(() => new idgen.Client({ timeoutMs: 0 }), RangeError);
  assert.equal(daemon.sockets.length, 0);
});

test("a process whose event loop is slow still finds that the daemon is back", async (t) => {
  const { daemon, client: patient } = await start(t);
  const client = new idgen.Client({ socket: patient.socket, timeoutMs: 500 });
  daemon.hold();
  await assert.rejects(client.take(1), idgen.TimeoutError);
  daemon.release();

  // Each turn takes longer than a quick attempt, until the daemon has been heard.
  const cell = new Int32Array(new SharedArrayBuffer(4));
  let turn = setImmediate(function block() {
    Atomics.wait(cell, 0, 0, 25);
    turn = setImmediate(block);
  });
  t.after(() => clearImmediate(turn));
  await assert.doesNotReject(client.nextInShard(1));
});
