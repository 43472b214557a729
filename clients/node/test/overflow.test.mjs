// A stack overflow is the one exception that can arise at any call inside the client.

import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "./fake-daemon.mjs";

const PATIENCE_MS = 20_000; // only a failing test waits this long
const DEPTHS = 150; // the deepest of these leaves room for the whole call
const SHARD_REPLY = { 3: [0, Buffer.from("00000000000000070000000100000001", "hex")] };

/** Runs an action with room on the stack for about that many small frames. */
function nearStackLimit(room, action) {
  let result;
  function descend() {
    try {
      descend();
    } catch {
      // This is the limit.
    }
    if (room-- !== 0) return;
    try {
      result = action();
    } catch {
      // The action met the limit.
    }
  }
  descend();
  return result;
}

async function assertUsable(client, above) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  assert.equal(await client.nextInShard(1, { signal }), 7n, "another call's reply");
  const id = await client.next({ signal });
  assert.ok(id > above);
  return (await client.take(1, { signal }))[0]; // leaves nothing prefetched
}

for (const [name, call] of Object.entries({
  next: (client, options) => client.next(options),
  take: (client, options) => client.take(2, options),
  nextInShard: (client, options) => client.nextInShard(1, options),
})) {
  test(`a stack overflow anywhere in ${name} leaves the client usable`, async (t) => {
    const { daemon, client } = await start(t);
    daemon.replies = SHARD_REPLY;
    const action = () => call(client);
    await action(); // compiling a function takes far more stack than running it
    let last = await assertUsable(client, 0n);
    const outcomes = new Set();
    for (let room = 0; room < DEPTHS; room++) {
      const [{ value }] = await Promise.allSettled([nearStackLimit(room, action)]);
      outcomes.add(value === undefined ? "overflowed" : "finished");
      last = await assertUsable(client, last);
    }
    assert.equal(outcomes.size, 2, "the depths cover the whole call");
  });

  test(`a stack overflow anywhere in an abort of ${name} leaves the client usable`, async (t) => {
    const { daemon, client } = await start(t);
    daemon.replies = SHARD_REPLY;
    let last = 0n;
    // The first round has room to compile the functions that the others run.
    for (const room of [5000, ...Array(DEPTHS).keys()]) {
      // Node would report an overflow in a listener as uncaught, so this calls the listener itself.
      const { signal } = new AbortController();
      const listening = t.mock.method(signal, "addEventListener");
      daemon.hold();
      const asked = daemon.requests(daemon.counts.length + 1);
      const settled = Promise.allSettled([call(client, { signal })]);
      await asked;
      const listener = listening.mock.calls[0].arguments[1];
      nearStackLimit(room, listener.bind(signal));
      daemon.release();
      await settled;
      last = await assertUsable(client, last);
    }
  });
}
