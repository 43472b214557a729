// UUIDs, ObjectIDs and tokens, in the formats of docs/schemes.md. Nothing here needs a daemon.

import { randomFillSync, randomUUID } from "node:crypto";
import { inspect } from "node:util";
import * as check from "./arguments.js";
import { wallMs } from "./core/clock.js";
import { refusalNamed } from "./core/errors.js";

const BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const ALPHABETS = new Map([
  ["base62", BASE62],
  ["base64url", BASE62 + "-_"],
  ["base32", "0123456789abcdefghjkmnpqrstvwxyz"],
  ["digits", "0123456789"],
  ["printable", BASE62 + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"],
]);
const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

const pool = Buffer.alloc(4096);
let poolUsed = pool.length;

/** Returns the place in the pool of that many random bytes, which nothing has used. */
function reserve(bytes: number): number {
  if (poolUsed + bytes > pool.length) {
    randomFillSync(pool);
    poolUsed = 0;
  }
  return (poolUsed += bytes) - bytes;
}

function randomNumber(bytes: number): number {
  return pool.readUIntBE(reserve(bytes), bytes);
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

/** Checks a length and an alphabet's name, and returns a function that makes such tokens. */
export function tokenMaker(length?: number, alphabet?: string): () => string {
  const size = check.integer("length", length ?? 32, 16, 128);
  const characters = alphabet === undefined ? BASE62 : charactersOf(alphabet);
  // Bytes beyond the last whole multiple of the alphabet would favour its first characters.
  const usable = 256 - (256 % characters.length);
  return () => {
    let token = "";
    while (token.length < size) {
      const byte = pool[reserve(1)] as number;
      if (byte < usable) token += characters[byte % characters.length] as string;
    }
    return token;
  };
}

function charactersOf(alphabet: unknown): string {
  const characters = ALPHABETS.get(check.name(alphabet ?? "").toLowerCase() || "base62");
  if (characters) return characters;
  const remedy = `use one of ${[...ALPHABETS.keys()].join(", ")}`;
  throw refusalNamed("BAD_REQUEST", `${inspect(alphabet)} is not an alphabet: ${remedy}`);
}
