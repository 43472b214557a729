// The values that a fake hands out, and the requests that it refuses as a daemon would.

import { randomInt, randomUUID } from "node:crypto";
import { inspect } from "node:util";
import { refusalNamed } from "./errors.js";
import { bitsOf, lastTick, shiftOf, tickAt, type Layout } from "./layout.js";
import { Op } from "./wire.js";

const BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const ALPHABETS = new Map([
  ["base62", BASE62],
  ["base64url", BASE62 + "-_"],
  ["base32", "0123456789abcdefghjkmnpqrstvwxyz"],
  ["digits", "0123456789"],
  ["printable", BASE62 + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"],
]);
const NAME = /^(?!.*\.\.)[^\W_][\w.-]{0,63}(\/[^\W_][\w.-]{0,127})?$/;
const NEVER_EXPIRES = Buffer.alloc(8);

// Rows often outlive the fake that numbered them, so all the fakes of a thread share these.
let serial = 0;
const usedCounters = new Map<bigint, number>(); // by the lowest ID of a tick and shard

export class FakeValues {
  readonly #layout: Layout;
  readonly #sequences = new Map<string, bigint>();
  #tick = 0; // of the latest ID

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  idAfter(after: bigint | undefined): bigint {
    if (after !== undefined) {
      this.#tick = Math.max(this.#tick, Number(after >> shiftOf(this.#layout, "time")) + 1);
    }
    return this.#id(0);
  }

  /** The body of a reply that holds one item. */
  reply(op: Op, body: Buffer): Buffer {
    switch (op) {
      case Op.Info:
        return this.#info();
      case Op.ShardIds:
        return runOfOne(this.#id(this.#checkShard(body.readUInt32BE())));
      case Op.Sequence:
        return runOfOne(this.#count(checkName(body)));
      case Op.Keys:
        checkName(body);
        return Buffer.concat([NEVER_EXPIRES, Buffer.from(`k${hex(++serial, 5)}\n`)]);
      case Op.Uuid4:
        return Buffer.from(randomUUID().replaceAll("-", ""), "hex");
      case Op.Uuid7:
        return Buffer.from(`${hex(Date.now(), 12)}70008${hex(++serial, 15)}`, "hex");
      case Op.ObjectId:
        return Buffer.from(hex(Math.floor(Date.now() / 1000), 8) + hex(++serial, 16), "hex");
      default:
        return token(body.readUInt8(), body.toString("utf8", 1) || "base62");
    }
  }

  /** Where a daemon would wait for a later tick, this borrows from it. */
  #id(shard: number): bigint {
    const layout = this.#layout;
    const place = (name: string, value: number) => BigInt(value) << shiftOf(layout, name);
    this.#tick = Math.max(this.#tick, tickAt(layout, Date.now()));
    for (; this.#tick <= lastTick(layout); this.#tick++) {
      const lowest = place("time", this.#tick) | place("shard", shard);
      const counter = usedCounters.get(lowest) ?? 0;
      if (counter < 2 ** bitsOf(layout, "counter")) {
        usedCounters.set(lowest, counter + 1);
        return lowest | place("counter", counter);
      }
    }
    throw refusalNamed("EXHAUSTED", `the layout ${layout.toString()} has no later IDs`);
  }

  #count(name: string): bigint {
    const value = (this.#sequences.get(name) ?? 0n) + 1n;
    this.#sequences.set(name, value);
    return value;
  }

  #checkShard(shard: number): number {
    const bits = bitsOf(this.#layout, "shard");
    const lacks = `the layout ${this.#layout.toString()} has no`;
    if (bits === 0) {
      throw refusalNamed("UNSUPPORTED", `${lacks} shards; use one such as fake("instagram")`);
    }
    if (shard >= 2 ** bits) throw refusalNamed("NOT_FOUND", `${lacks} shard ${shard}`);
    return shard;
  }

  #info(): Buffer {
    const { epoch, tickMs, unsigned } = this.#layout;
    return Buffer.from(
      `version=fake\nready=true\nmachine=0\nstore=local\nlayout=${this.#layout.toString()}\n` +
        `epoch_ms=${epoch.getTime()}\ntick_ms=${tickMs}\nunsigned=${String(unsigned)}\n`,
    );
  }
}

function hex(value: number | bigint, digits: number): string {
  return value.toString(16).padStart(digits, "0");
}

function runOfOne(value: bigint): Buffer {
  const [length, step] = [hex(1, 8), hex(1, 8)];
  return Buffer.from(hex(value, 16) + length + step, "hex");
}

function checkName(body: Buffer): string {
  const name = body.toString();
  if (NAME.test(name)) return name;
  const remedy = "use letters, digits, '_', '.' and '-'";
  throw refusalNamed("BAD_REQUEST", `${inspect(name)} is not a valid name: ${remedy}`);
}

function token(length: number, alphabet: string): Buffer {
  const characters = ALPHABETS.get(alphabet);
  if (!characters) {
    const remedy = `use one of ${[...ALPHABETS.keys()].join(", ")}`;
    throw refusalNamed("BAD_REQUEST", `${inspect(alphabet)} is not an alphabet: ${remedy}`);
  }
  const pick = () => characters.charCodeAt(randomInt(characters.length));
  return Buffer.from(Array.from({ length }, pick));
}
