import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { start } from "./fake-daemon.mjs";

const reason = new Error("the user left");

test("an aborted signal is honoured even when IDs are prefetched", async (t) => {
  const { client } = await start(t);
  await client.next();
  await client.next();
  await assert.rejects(client.next({ signal: AbortSignal.abort(reason) }), reason);
  assert.equal(await client.next(), 3n);
});

for (const [name, call] of Object.entries({
  next: (client, options) => client.next(options),
  nextInSequence: (client, options) => client.nextInSequence("orders", options),
})) {
  test(`aborting ${name} retires the connection, and other calls move to a new one`, async (t) => {
    const { daemon, client } = await start(t);
    const controller = new AbortController();
    daemon.hold();
    const aborted = call(client, { signal: controller.signal });
    await daemon.requests(1);
    const bystanders = Promise.all([client.next(), client.take(2)]);
    controller.abort(reason);
    daemon.release();
    await assert.rejects(aborted, reason);
    const ids = (await bystanders).flat();
    assert.equal(new Set(ids).size, 3);
    assert.ok(!ids.includes(1n), "the abandoned reply");
    assert.equal(daemon.sockets.length, 2);
  });
}

test("an abort ends the retries", async (t) => {
  const { daemon, client } = await start(t);
  daemon.replies[2] = [4, Buffer.from("no number yet")];
  const controller = new AbortController();
  const call = client.next({ signal: controller.signal });
  await daemon.requests(3);
  controller.abort(reason);
  await assert.rejects(call, reason);
});

test("1,000 calls share one listener on their signal", async (t) => {
  const { daemon, client } = await start(t);
  const controller = new AbortController();
  const { signal } = controller;
  daemon.hold();
  const calls = Array.from({ length: 1000 }, () => client.take(1, { signal }));
  await daemon.requests(1000);
  assert.equal(getEventListeners(signal, "abort").length, 1);
  controller.abort(reason);
  for (const result of await Promise.allSettled(calls)) assert.equal(result.reason, reason);
  assert.equal(daemon.sockets.length, 1);
});

test("a finished call leaves no listener on its signal", async (t) => {
  const { client } = await start(t);
  const { signal } = new AbortController();
  await client.next({ signal });
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});
