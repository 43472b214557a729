// Draws from a real daemon by nextSync and next, and fails unless the IDs rise. It prints "drawing",
// and stays in one synchronous loop until the file that its argument names exists.

import assert from "node:assert/strict";
import { existsSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "idgen";

const client = new Client({ timeoutMs: 120_000 });
let last = 0n;

function check(id) {
  assert.ok(id > last);
  last = id;
}

for (let i = 0; i < 100_000; i++) check(client.nextSync());
writeSync(1, "drawing\n");
while (!existsSync(process.argv[2])) check(client.nextSync());
for (let i = 0; i < 100_000; i++) check(client.nextSync());

// Bursts of many sizes, with pauses in which the client gets a lane and its batches go stale.
for (let burst = 1; burst < 400; burst += 7) {
  for (let i = 0; i < burst; i++) check(i % 3 ? client.nextSync() : await client.next());
  if (burst % 5 === 0) check((await client.take(1))[0]);
  await sleep(burst % 13);
}
console.log("rising");
