import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn, setTimeout as sleep } from "node:timers/promises";
import { start } from "./fake-daemon.mjs";

/** Returns a client whose next 255 IDs need no round trip. */
async function stocked(t) {
  const { client } = await start(t);
  for (let i = 0; i < 256; i++) await client.next();
  await turn();
  return client;
}

function block(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

test("a loop of calls that need no round trip lets timers run", async (t) => {
  const client = await stocked(t);
  let last = 0n;
  for (let round = 0; round < 5; round++) {
    let fired = false;
    setTimeout(() => (fired = true), 1);
    for (let calls = 0; !fired; calls++) {
      assert.ok(calls < 15, "the timer is starved");
      const id = await client.next();
      assert.ok(id > last);
      last = id;
      block(5);
    }
  }
});

test("a call can be aborted while it waits for a turn", async (t) => {
  const client = await stocked(t);
  const controller = new AbortController();
  setImmediate(() => controller.abort());
  let served = 0;
  await assert.rejects(async () => {
    for (; served < 15; served++) {
      await client.next({ signal: controller.signal });
      assert.ok(!controller.signal.aborted);
      block(5);
    }
  }, /AbortError/);
});

test("a rare call waits for no turn", async (t) => {
  const client = await stocked(t);
  for (let i = 0; i < 12; i++) {
    await sleep(15);
    let turned = false;
    setImmediate(() => (turned = true));
    await client.next();
    assert.ok(!turned);
  }
});
