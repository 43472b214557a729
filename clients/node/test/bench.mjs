// The benchmark program that daemon/test/conformance/README.md describes.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ObjectId } from "bson";
import { Client } from "idgen";
import { nanoid } from "nanoid";
import { v7 } from "uuid";

const ROUND = 10_000;
const client = new Client();
let highest = -1n;

/** For each kind of work, the client's call and its peer's. */
const WORKS = {
  id: [() => client.next(), () => randomUUID()],
  uuid4: [() => client.nextUuid4(), () => randomUUID()],
  uuid7: [() => client.nextUuid7(), () => v7()],
  objectid: [() => client.nextObjectId(), () => new ObjectId().toHexString()],
  token: [() => client.nextToken(), () => nanoid(32)],
};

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

async function flatOut(seconds) {
  const rates = {};
  for (const [name, round] of Object.entries({ per_second: ids, baseline_per_second: uuids })) {
    await perSecond(round, Math.min(seconds, 0.3));
    rates[name] = await perSecond(round, seconds);
  }
  return rates;
}

function summary(name, samples) {
  samples.sort((a, b) => a - b);
  return {
    [`${name}_median_ns`]: Math.round(samples[samples.length >> 1]),
    [`${name}_mean_ns`]: Math.round(samples.reduce((sum, ns) => sum + ns) / samples.length),
  };
}

async function paced(warmSeconds, seconds, intervalMs, burst, work = "id") {
  const [ours, peers] = WORKS[work];
  const samples = { idgen: [], uuid: [] };
  const values = Array(burst);
  const warmAt = performance.now() + warmSeconds * 1000;
  while (performance.now() < warmAt + seconds * 1000 || samples.idgen.length === 0) {
    await sleep(intervalMs / 2);
    let start = process.hrtime.bigint();
    for (let i = 0; i < burst; i++) values[i] = await ours();
    const idgenNs = process.hrtime.bigint() - start;
    for (const id of work === "id" ? values : []) {
      if (id <= highest) throw new Error(`${id} came after ${highest}`);
      highest = id;
    }

    await sleep(intervalMs / 2);
    start = process.hrtime.bigint();
    for (let i = 0; i < burst; i++) values[i] = peers();
    const uuidNs = process.hrtime.bigint() - start;

    if (performance.now() < warmAt) continue;
    samples.idgen.push(Number(idgenNs) / burst);
    samples.uuid.push(Number(uuidNs) / burst);
  }
  return { ...summary("idgen", samples.idgen), ...summary("uuid", samples.uuid) };
}

const words = process.argv.slice(2);
const run = words[0] === "paced" ? paced : flatOut;
const work = run === paced && Object.hasOwn(WORKS, words.at(-1)) ? words.pop() : undefined;
const numbers = words.slice(run === paced ? 1 : 0).map(Number);
if (numbers.length !== run.length || !numbers.every((number) => number >= 0)) {
  throw new Error(
    "usage: bench SECONDS, or bench paced WARM_SECONDS SECONDS INTERVAL_MS BURST [WORK]",
  );
}
console.log(JSON.stringify(await run(...numbers, work)));
