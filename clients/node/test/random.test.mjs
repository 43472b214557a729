import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "idgen";
import clock from "../dist/core/clock.js";
import { objectId } from "../dist/random.js";

const client = new Client({ socket: "/nonexistent/idgen.sock" });
const LATER_MS = 0x0400_1234_5678; // after every real time, since these values never go back

test("UUIDv7s hold the time, and rise within a millisecond and when the clock steps back", async (t) => {
  const uuids = [];
  for (const ms of [LATER_MS, LATER_MS - 5000, LATER_MS + 1]) {
    const now = t.mock.method(clock, "wallMs", () => ms);
    uuids.push(...(await client.uuid7s(3000)), await client.uuid7());
    now.mock.restore();
  }
  assert.ok(uuids.every((uuid, i) => uuid > (uuids[i - 1] ?? "")));
  assert.ok(uuids.every((uuid) => /^04001234-567[89]-7\w{3}-[89ab]\w{3}-\w{12}$/.test(uuid)));
  assert.match(uuids.at(-1), /^04001234-5679/);
  assert.ok(new Set(uuids.map((uuid) => uuid.slice(-8))).size > 8990, "each has random bits");
});

test("an ObjectID's process bytes change after 2^24 in one second", (t) => {
  const { wallMs } = clock;
  t.after(() => (clock.wallMs = wallMs));
  clock.wallMs = () => 0xf123_4567 * 1000; // a mock would record each call
  const first = BigInt(`0x${objectId()}`);
  assert.equal(first >> 64n, 0xf123_4567n);
  for (let i = 2; i < 2 ** 24; i++) objectId();
  assert.equal(BigInt(`0x${objectId()}`) >> 24n, first >> 24n);
  assert.equal(BigInt(`0x${objectId()}`), first + (1n << 24n));
});

test("each character of a token is equally likely", async () => {
  const sizes = { base62: 62, BASE64URL: 64, base32: 32, digits: 10, printable: 94 };
  for (const [alphabet, size] of Object.entries(sizes)) {
    const counts = new Map();
    const characters = (await client.tokens(2000, { alphabet, length: 128 })).join("");
    for (const character of characters) counts.set(character, (counts.get(character) ?? 0) + 1);
    assert.equal(counts.size, size);
    const mean = characters.length / size;
    for (const count of counts.values()) assert.ok(Math.abs(count - mean) < 7 * Math.sqrt(mean));
  }
});

test("bad arguments and aborted signals reject", async () => {
  for (const length of [15, 129, 20.5, "20"]) {
    await assert.rejects(client.nextToken({ length }), RangeError);
  }
  await assert.rejects(client.tokens(1, { alphabet: 62 }), TypeError);
  const refusal = { name: "DaemonError", code: "BAD_REQUEST" };
  await assert.rejects(client.nextToken({ alphabet: "runes" }), refusal);
  await assert.rejects(client.uuid4s(-1), RangeError);
  const aborted = { signal: AbortSignal.abort() };
  for (const call of ["uuid4", "uuid7", "objectId", "token"]) {
    await assert.rejects(client[call](aborted), { name: "AbortError" });
    await assert.rejects(client[`${call}s`](1, aborted), { name: "AbortError" });
  }
});
