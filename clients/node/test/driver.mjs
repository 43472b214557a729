// The driver that daemon/test/conformance/README.md describes.

import { createInterface } from "node:readline";
import { Client, IdgenError, Layout } from "idgen";
import clock from "../dist/core/clock.js";

let client = new Client();

const pairs = (object) => Object.entries(object).map((pair) => pair.join("="));

const parts = ({ time, fields }) => [time.getTime(), ...pairs(fields)];

function use(layout, command, ...words) {
  if (command === "decode") return parts(layout.decode(...words));
  const { lowest, highest } = layout.bounds(...words.map((ms) => new Date(+ms)));
  return [lowest, highest];
}

const commands = {
  open(timeoutMs, maxAgeMs, socket) {
    client.close();
    client = new Client({ socket, timeoutMs: +timeoutMs, maxAgeMs: +maxAgeMs });
    return [];
  },
  clock(offsetMs) {
    clock.wallMs = () => Date.now() + Number(offsetMs);
    return [];
  },
  next: async () => [await client.next()],
  after: async (id) => [await client.after(id)],
  take: (n) => client.take(+n),
  shard: (shard, n) => client.shardIds(+shard, +n),
  sequence: (name, n) => client.sequence(name, +n),
  scoped: (name, scope, n) => client.sequence(name, +n, { scope }),
  keys: async (pool, n) =>
    (await client.keys(pool, +n)).map((key) => `${key.text}@${key.expires?.getTime() ?? 0}`),
  uuid4: (n) => client.uuid4s(+n),
  uuid7: (n) => client.uuid7s(+n),
  objectid: (n) => client.objectIds(+n),
  tokens: (n, length, alphabet) =>
    client.tokens(+n, { length: +length, alphabet: alphabet === "-" ? undefined : alphabet }),
  info: async () => [pairs((await client.info()).raw).join("\t")],
  decode: async (id) => parts(await client.decode(id)),
  bounds: async (...span) => use(await client.layout(), "bounds", ...span),
  layout(text, epochMs, tickMs, unsigned, ...command) {
    const layout = new Layout(text.replaceAll("_", " "), {
      epoch: epochMs === "-" ? undefined : new Date(+epochMs),
      tickMs: tickMs === "-" ? undefined : +tickMs,
      unsigned: unsigned === "true",
    });
    return use(layout, ...command);
  },
  async repeat(n, ...command) {
    const results = [];
    while (results.length < +n) results.push(await run(command));
    return results.flat();
  },
  async parallel(n, ...command) {
    const results = await Promise.all(Array.from({ length: +n }, () => run(command)));
    return results.flatMap((values) => ["/", ...values]).slice(1);
  },
  background(...command) {
    run(command).catch(() => {});
    return [];
  },
};

async function run([name, ...words]) {
  return commands[name](...words);
}

function kind(error) {
  if (error instanceof IdgenError) return error.code;
  if (error instanceof RangeError || error instanceof TypeError) return "ARGUMENT";
  throw error;
}

for await (const line of createInterface({ input: process.stdin })) {
  try {
    console.log(["ok", ...(await run(line.split(" ")))].join(" "));
  } catch (error) {
    console.log(`error ${kind(error)} ${error.message.replace(/[\r\n]/g, " ")}`);
  }
}
