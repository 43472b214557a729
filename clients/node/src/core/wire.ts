// Frames and reply bodies. Each parser throws for bytes that make no sense.

import { fromUnixMs, type Info, type Key } from "./values.js";

export const HEADER_BYTES = 8;
export const NO_ID = -1n; // below every ID
export const MAX_COUNT = 65_536;
export const MAX_REQUEST_BODY_BYTES = 1024;
const MAX_REPLY_BODY_BYTES = 1 << 20;
const RUN_BYTES = 16;
const MAGIC = 0xd1;

export enum Op {
  Info = 1,
  Ids,
  ShardIds,
  Sequence,
  Keys,
  Lane = 10,
}

export type Parser<T> = (body: Buffer, count: number) => T;

export interface Run {
  first: bigint;
  last: bigint;
  length: number;
  step: bigint;
}

export function request(op: Op, count: number, body?: Buffer): Buffer {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + (body?.length ?? 0));
  frame.writeUInt8(MAGIC, 0);
  frame.writeUInt8(op, 1);
  frame.writeUInt16BE(frame.length - HEADER_BYTES, 2);
  frame.writeUInt32BE(count, 4);
  body?.copy(frame, HEADER_BYTES);
  return frame;
}

export function uint64s(...values: bigint[]): Buffer {
  const body = Buffer.allocUnsafe(8 * values.length);
  values.forEach((value, i) => body.writeBigUInt64BE(value > 0n ? value : 0n, 8 * i));
  return body;
}

export function header(bytes: Buffer): { status: number; size: number } {
  if (bytes[0] !== MAGIC || bytes.readUInt16BE(2) !== 0) {
    throw new Error(`${bytes.toString("hex", 0, HEADER_BYTES)} is not a reply header`);
  }
  const size = bytes.readUInt32BE(4);
  if (size > MAX_REPLY_BODY_BYTES) {
    throw new Error(`a reply body is at most ${MAX_REPLY_BODY_BYTES} bytes, not ${size}`);
  }
  return { status: bytes.readUInt8(1), size };
}

/** Parses runs whose values must all be above `floor`. */
export function runs(body: Buffer, count: number, floor = NO_ID): Run[] {
  if (body.length % RUN_BYTES !== 0) {
    throw new Error(`a body of ${body.length} bytes is not made of ${RUN_BYTES}-byte runs`);
  }
  return Array.from({ length: checkCount(body.length / RUN_BYTES, count) }, (_, i) => {
    const bytes = body.subarray(i * RUN_BYTES);
    const first = bytes.readBigUInt64BE(0);
    const length = checkCount(bytes.readUInt32BE(8), count);
    const step = BigInt(bytes.readUInt32BE(12));
    const last = first + BigInt(length - 1) * step;
    if (first <= floor || last >> 64n !== 0n || (step === 0n && length > 1)) {
      throw new Error(`the values from ${first} on do not rise`);
    }
    count -= length;
    floor = last;
    return { first, last, length, step };
  });
}

export function expand(runs: Run[]): bigint[] {
  const values = [];
  for (const { first, length, step } of runs) {
    for (let i = 0, value = first; i < length; i++, value += step) values.push(value);
  }
  return values;
}

export function numbers(body: Buffer, count: number): bigint[] {
  return expand(runs(body, count));
}

export function keys(body: Buffer, count: number): Key[] {
  const texts = body.toString("utf8", 8).split("\n");
  if (texts.pop() !== "" || texts.includes("")) throw new Error("a key is empty or cut short");
  checkCount(texts.length, count);
  const expiryMs = Number(body.readBigUInt64BE(0));
  return texts.map((text) => ({ text, expires: expiryMs ? fromUnixMs(expiryMs) : null }));
}

export function info(body: Buffer): Info {
  const raw: Record<string, string> = {};
  for (const line of body.toString().split("\n")) {
    const at = line.indexOf("=");
    if (at > 0) raw[line.slice(0, at)] = line.slice(at + 1);
  }
  const needed = (key: string, form: RegExp): string => {
    const value = raw[key] ?? "";
    if (!form.test(value)) throw new Error(`INFO lacks a usable ${key}`);
    return value;
  };
  const layout = needed("layout", /^time:[1-9]\d?(,\w+:[1-9]\d?)*$/)
    .split(",")
    .map((field) => field.split(":"))
    .map(([name = "", bits]) => ({ name, bits: Number(bits) }));
  if (layout.reduce((width, { bits }) => width + bits, 0) > 64) {
    throw new Error("the layout has more than 64 bits");
  }
  return {
    version: raw.version ?? "",
    ready: raw.ready === "true",
    reason: raw.reason ?? "",
    machine: raw.machine ? Number(raw.machine) : null,
    layout,
    epoch: fromUnixMs(Number(needed("epoch_ms", /^\d+$/))),
    tickMs: Number(needed("tick_ms", /^[1-9]\d*$/)),
    maxAgeMs: Number(raw.max_age_ms ?? 0),
    unsigned: raw.unsigned === "true",
    store: raw.store ?? "",
    raw,
  };
}

function checkCount(items: number, count: number): number {
  if (items < 1 || items > count) {
    throw new Error(`it holds ${items} items where 1 to ${count} were due`);
  }
  return items;
}
