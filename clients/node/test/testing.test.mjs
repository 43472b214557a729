import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, ConnectionError, Layout } from "idgen";
import { fake } from "idgen/testing";
import { start } from "./fake-daemon.mjs";

const client = new Client({ socket: "/nonexistent/idgen.sock", timeoutMs: 10 });

function fakeFor(t, layout) {
  const daemon = fake(layout);
  t.after(daemon.restore);
  return daemon;
}

test("IDs rise and carry the present time", async (t) => {
  for (const name of ["thread", "instagram", "js53", "sonyflake"]) {
    const { layout } = fakeFor(t, name);
    assert.deepEqual(await client.layout(), new Layout(name));
    const before = new Date();
    const ids = [await client.next()];
    const { lowest, highest } = layout.bounds(before, new Date());
    assert.ok(lowest <= ids[0] && ids[0] <= highest);
    ids.push(...(await client.take(2000)));
    ids.push(ids.at(-1) + (1n << 40n));
    ids.push(await client.after(ids.at(-1)), await new Client().next());
    assert.equal(ids.filter((id, i) => id > (ids[i - 1] ?? 0n)).length, 2004);
  }
});

test("nextSync rises with next, and fails with it", async (t) => {
  const daemon = fakeFor(t);
  const ids = [client.nextSync(), await client.next(), client.nextSync()];
  assert.ok(ids[0] < ids[1] && ids[1] < ids[2]);
  daemon.fail(new ConnectionError("down"));
  assert.throws(() => client.nextSync(), /down/);
  assert.match(await client.nextToken(), /^\w{32}$/, "which needs no daemon");
});

test("IDs follow a clock that a test moves, and are never 0", (t) => {
  const { layout } = fakeFor(t);
  const now = t.mock.method(Date, "now", () => 0);
  assert.ok(client.nextSync() > 0n);
  for (const time of [new Date("2050-01-01"), new Date("2026-02-02")]) {
    now.mock.mockImplementation(() => time.getTime());
    assert.deepEqual(layout.decode(client.nextSync()).time, time);
  }
});

test("nothing repeats between fakes while the clock is frozen", async (t) => {
  const values = new Set();
  const earlier = Date.now() - 1e6;
  const now = t.mock.method(Date, "now");
  for (const frozen of [0, earlier, 0, earlier]) {
    now.mock.mockImplementation(() => frozen);
    fakeFor(t);
    for (const id of await client.take(1500)) values.add(id);
    values.add((await client.nextKey("links")).text).add(await client.nextUuid7());
  }
  assert.equal(values.size, 4 * 1502);
});

test("each sequence and scope counts from 1", async (t) => {
  for (let i = 0; i < 2; i++) {
    fakeFor(t);
    assert.deepEqual(await client.sequence("a", 2), [1n, 2n]);
    assert.deepEqual(await client.scopedSequence("b", "x", 2), [1n, 2n]);
    assert.equal(await client.nextInScope("b", "y"), 1n);
    assert.equal(await client.nextInSequence("b", { scope: "x" }), 3n);
  }
  await assert.rejects(client.nextInScope("b"), TypeError);
});

test("other values are well formed", async (t) => {
  fakeFor(t, "instagram");
  assert.equal((await client.decode(await client.nextInShard(5))).fields.shard, 5);
  assert.match((await client.nextKey("links")).text, /^\w{6}$/);
  assert.match(await client.nextUuid4(), /^\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$/);
  assert.match(await client.nextUuid7(), /^\w{8}-\w{4}-7\w{3}-[89ab]\w{3}-\w{12}$/);
  assert.match(await client.nextObjectId(), /^[0-9a-f]{24}$/);
  assert.match(await client.nextToken({ length: 20, alphabet: "digits" }), /^\d{20}$/);
});

test("it refuses what a daemon or the client would", async (t) => {
  fakeFor(t);
  await assert.rejects(client.nextInShard(5), { code: "UNSUPPORTED" });
  await assert.rejects(client.nextInScope("a", "two words"), { code: "BAD_REQUEST" });
  await assert.rejects(client.key(""), { code: "BAD_REQUEST" });
  await assert.rejects(client.token({ alphabet: "runes" }), { code: "BAD_REQUEST" });
  await assert.rejects(client.take(-1), RangeError);
  await assert.rejects(client.take(1, { signal: AbortSignal.abort() }), { name: "AbortError" });
  await assert.rejects(client.after((1n << 63n) - 1n), { code: "EXHAUSTED" });
  fakeFor(t, "instagram");
  await assert.rejects(client.nextInShard(8192), { code: "NOT_FOUND" });
});

test("a failure lasts until it is lifted", async (t) => {
  const daemon = fakeFor(t);
  daemon.fail(new ConnectionError("down"));
  await assert.rejects(client.next(), /down/);
  daemon.fail(null);
  assert.ok((await client.next()) > 0n);
  assert.throws(() => daemon.fail(ConnectionError), TypeError);
});

test("fakes nest and leave nothing behind", async () => {
  const [outer, inner] = [fake(), fake("js53")];
  assert.equal((await client.layout()).tickMs, 10);
  inner.restore();
  inner.restore();
  assert.equal((await client.layout()).tickMs, 1);
  outer.restore();
  await assert.rejects(client.next(), { retryable: true });
  await assert.rejects(client.layout(), { retryable: true });
});

test("prefetched IDs wait until the fake ends", async (t) => {
  const { client } = await start(t);
  assert.deepEqual([await client.next(), await client.next()], [1n, 2n]);
  const daemon = fake();
  assert.ok((await client.next()) > 1n << 40n);
  daemon.restore();
  assert.equal(await client.next(), 3n);
});
