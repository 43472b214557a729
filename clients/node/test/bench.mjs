// bench SECONDS: IDs a second from Client.next, beside crypto.randomUUID in the same run.

import { randomUUID } from "node:crypto";
import { Client } from "idgen";

const ROUND = 10_000;
const client = new Client();
let highest = -1n;

async function ids() {
  let last = highest;
  for (let i = 0; i < ROUND; i++) {
    const id = await client.next();
    if (id <= last) throw new Error(`${id} came after ${last}`);
    last = id;
  }
  highest = last;
}

function uuids() {
  for (let i = 0; i < ROUND; i++) {
    if (randomUUID().length !== 36) throw new Error("randomUUID gave no UUID");
  }
}

async function perSecond(round, seconds) {
  const start = performance.now();
  for (let rounds = 1; ; rounds++) {
    await round();
    const elapsed = (performance.now() - start) / 1000;
    if (elapsed >= seconds) return Math.round((rounds * ROUND) / elapsed);
  }
}

const seconds = Number(process.argv[2]);
if (!(seconds > 0)) throw new Error("usage: bench SECONDS");
const rates = {};
for (const [name, round] of Object.entries({ per_second: ids, baseline_per_second: uuids })) {
  await perSecond(round, Math.min(seconds, 0.3));
  rates[name] = await perSecond(round, seconds);
}
console.log(JSON.stringify(rates));
