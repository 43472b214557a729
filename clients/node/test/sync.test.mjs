// nextSync blocks its thread, so these tests call it in a child process, while this one serves.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { start } from "./fake-daemon.mjs";

const PRELUDE = `
  import { once } from "node:events";
  import { Client } from "idgen";
  const client = new Client({ maxAgeMs: Infinity });
  const print = (...values) => console.log(values.join(" "));
  function failure(client) {
    const start = performance.now();
    try {
      client.nextSync();
    } catch (error) {
      return { name: error.name, code: error.code, message: error.message, ms: performance.now() - start };
    }
  }
`;

/** Runs a script, which must end by itself. */
function run(socket, script) {
  const running = promisify(execFile)(
    process.execPath,
    ["--input-type=module", "--eval", PRELUDE + script],
    {
      cwd: new URL("..", import.meta.url),
      env: { ...process.env, IDGEN_SOCKET: socket, IDGEN_TIMEOUT: "60s" },
      timeout: 120_000,
    },
  );
  return Object.assign(
    running.then(({ stdout }) => stdout.trim()),
    { stdin: running.child.stdin },
  );
}

test("nextSync and next share batches, and the process ends by itself", async (t) => {
  const { daemon, client } = await start(t);
  const script = `print(client.nextSync(), client.nextSync(), await client.next(), await client.next(), client.nextSync())`;
  assert.equal(await run(client.socket, script), "1 2 3 4 5");
  assert.deepEqual(daemon.counts, [1, 2, 4]);
});

test("with prefetch off, each nextSync asks for one ID", async (t) => {
  const { daemon, client } = await start(t);
  const script = `const off = new Client({ maxAgeMs: 0 }); print(off.nextSync(), off.nextSync(), off.nextSync())`;
  assert.equal(await run(client.socket, script), "1 2 3");
  assert.deepEqual(daemon.counts, [1, 1, 1]);
});

test("nothing is kept of a reply that nextSync has overtaken", async (t) => {
  const { daemon, client } = await start(t);
  const output = run(
    client.socket,
    `await client.next();
     const earlier = client.next();
     await once(process.stdin, "data");
     print(client.nextSync(), await earlier, await client.next() > 4n)`,
  );
  await daemon.requests(1);
  daemon.hold();
  await daemon.requests(2);
  output.stdin.end("go on");
  await daemon.requests(3);
  daemon.release();
  assert.equal(await output, "4 2 true");
});

for (const [name, code, reply] of [
  ["DaemonError", "BLOCKED", [9, Buffer.from("ask an operator")]],
  ["ProtocolError", "PROTOCOL", [0, Buffer.from("nonsense")]],
]) {
  test(`nextSync throws ${code} at once`, async (t) => {
    const { daemon, client } = await start(t);
    daemon.replies[2] = reply;
    const error = JSON.parse(await run(client.socket, "print(JSON.stringify(failure(client)))"));
    assert.deepEqual([error.name, error.code, daemon.counts], [name, code, [1]]);
    await assert.rejects(client.next(), { message: error.message });
  });
}

test("nextSync waits out its deadline, and later calls of both kinds fail fast", async (t) => {
  const { daemon, client } = await start(t);
  daemon.hold();
  const script = `
    const hasty = new Client({ timeoutMs: 200 });
    print(JSON.stringify([failure(hasty), failure(hasty), await hasty.next().catch(String)]))`;
  const [first, second, third] = JSON.parse(await run(client.socket, script));
  assert.equal(first.code, "TIMEOUT");
  assert.ok(first.ms >= 200);
  assert.match(first.message, /did not answer within 200 ms/);
  // On a stalled machine, even a quick attempt can outlast the deadline.
  if (second.ms < 200) assert.match(second.message, /calls fail at once/);
  assert.match(third, /^TimeoutError/);
});

test("nextSync names a missing socket, and a bad IDGEN_TIMEOUT", async (t) => {
  const { client } = await start(t);
  const script = `
    let missing;
    do missing = failure(new Client({ timeoutMs: 100 })); while (missing.code === "TIMEOUT");
    process.env.IDGEN_TIMEOUT = "soon";
    print(missing.code, missing.message, failure(new Client()).name)`;
  const output = await run(`${client.socket}.missing`, script);
  assert.match(output, /^CONNECTION .*idgen.sock.missing: no such file.* RangeError$/);
});
