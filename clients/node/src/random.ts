// UUIDs, ObjectIDs and tokens, in the formats of docs/schemes.md. Nothing here needs a daemon.

import { randomBytes, randomFillSync, randomUUID } from "node:crypto";
import { inspect } from "node:util";
import * as check from "./arguments.js";
import { wallMs } from "./core/clock.js";
import { refusalNamed } from "./core/errors.js";

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

const pool = Buffer.alloc(4096);
let poolUsed = pool.length;

/** Returns a number of that many random bytes, which nothing else has used. */
function randomNumber(bytes: number): number {
  if (poolUsed + bytes > pool.length) {
    randomFillSync(pool);
    poolUsed = 0;
  }
  poolUsed += bytes;
  return pool.readUIntBE(poolUsed - bytes, bytes);
}

/** Spells the lowest 16 bits of a number. */
function hex16(value: number): string {
  return (HEX[(value >>> 8) & 255] as string) + (HEX[value & 255] as string);
}

export function uuid4(): string {
  return randomUUID();
}

let uuid7Ms = -1; // never goes back
let uuid7Counter = 0; // 42 bits, of which the highest starts clear, which leaves 2^41 UUIDs a ms

export function uuid7(): string {
  const nowMs = wallMs();
  if (nowMs > uuid7Ms) {
    uuid7Ms = nowMs;
    uuid7Counter = randomNumber(6) % 2 ** 41;
  }
  const counter = uuid7Counter++;
  const tail = randomNumber(4);
  const time = `${hex16(uuid7Ms / 2 ** 32)}${hex16(uuid7Ms / 2 ** 16)}-${hex16(uuid7Ms)}`;
  const versionAndCounter = hex16(0x7000 | (counter / 2 ** 30));
  const variantAndCounter = hex16(0x8000 | ((counter >>> 16) & 0x3fff));
  const last = hex16(counter) + hex16(tail >>> 16) + hex16(tail);
  return `${time}-${versionAndCounter}-${variantAndCounter}-${last}`;
}

let objectSecond = -1; // never goes back, since the counters of an earlier second are forgotten
let objectProcess = randomNumber(5);
let objectCounter = randomNumber(3);
let objectsMade = 0; // under this second and these process bytes

export function objectId(): string {
  const second = Math.floor(wallMs() / 1000);
  if (second > objectSecond) {
    objectSecond = second;
    objectsMade = 0;
  } else if (objectsMade === 2 ** 24) {
    objectProcess++; // unlike new random bytes, these cannot be ones that it has used
    objectsMade = 0;
  }
  objectsMade++;
  objectCounter = (objectCounter + 1) & 0xffffff;
  const time = hex16(objectSecond >>> 16) + hex16(objectSecond);
  const process = hex16(objectProcess / 2 ** 24) + hex16(objectProcess / 2 ** 8);
  const lastOfProcess = (objectProcess & 255) << 8;
  return time + process + hex16(lastOfProcess | (objectCounter >>> 16)) + hex16(objectCounter);
}

/** Makes the tokens of one alphabet. It spells many at a time, which is far cheaper. */
class Tokens {
  #stock = "";
  #used = 0;

  constructor(readonly characters: string) {}

  next(length: number): string {
    while (this.#used + length > this.#stock.length) this.#refill();
    return this.#stock.slice(this.#used, (this.#used += length));
  }

  #refill(): void {
    const size = this.characters.length;
    const usable = 256 - (256 % size); // higher bytes would favour the first characters
    const bytes = randomBytes(2048);
    let made = 0;
    for (const byte of bytes) {
      if (byte < usable) bytes[made++] = this.characters.charCodeAt(byte % size);
    }
    this.#stock = bytes.toString("latin1", 0, made);
    this.#used = 0;
  }
}

const BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const DEFAULT_TOKENS = new Tokens(BASE62);
const TOKENS = new Map([
  ["base62", DEFAULT_TOKENS],
  ["base64url", new Tokens(BASE62 + "-_")],
  ["base32", new Tokens("0123456789abcdefghjkmnpqrstvwxyz")],
  ["digits", new Tokens("0123456789")],
  ["printable", new Tokens(BASE62 + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")],
]);

export function token(length?: number, alphabet?: string): string {
  if (length === undefined && alphabet === undefined) return DEFAULT_TOKENS.next(32);
  const size = check.integer("length", length ?? 32, 16, 128);
  const tokens = TOKENS.get(check.name(alphabet ?? "").toLowerCase() || "base62");
  if (tokens) return tokens.next(size);
  const remedy = `use one of ${[...TOKENS.keys()].join(", ")}`;
  throw refusalNamed("BAD_REQUEST", `${inspect(alphabet)} is not an alphabet: ${remedy}`);
}
