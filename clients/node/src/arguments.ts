// Checks of what callers pass in, so that nothing is rounded or cut to fit a request.

import { inspect } from "node:util";
import { MAX_REQUEST_BODY_BYTES } from "./core/wire.js";

export function integer(name: string, value: number, min: number, max: number): number {
  if (!Number.isInteger(value) || value < min || value > max) {
    throw new RangeError(`${name} must be an integer from ${min} to ${max}, not ${inspect(value)}`);
  }
  return value;
}

export function count(n: number): number {
  return integer("n", n, 0, 2 ** 32 - 1);
}

export function id(value: unknown): bigint {
  if (typeof value !== "bigint" && !(typeof value === "string" && /^\d+$/.test(value))) {
    const why = typeof value === "number" ? "; a number may have been rounded" : "";
    throw new TypeError(`an ID is a bigint or a decimal string, not ${inspect(value)}${why}`);
  }
  const id = BigInt(value);
  if (id >> 64n !== 0n) throw new RangeError(`an ID is from 0 to 2^64 - 1, not ${id}`);
  return id;
}

export function name(value: unknown): string {
  if (typeof value !== "string") throw new TypeError(`a name is a string, not ${inspect(value)}`);
  if (Buffer.byteLength(value) >= MAX_REQUEST_BODY_BYTES) {
    throw new RangeError("the name is too long: names have at most 64 characters");
  }
  return value;
}

/** The name of a sequence, followed by its scope. */
export function scoped(sequence: unknown, scope: unknown): string {
  if (typeof scope !== "string") throw new TypeError(`a scope is a string, not ${inspect(scope)}`);
  return name(`${name(sequence)}/${scope}`);
}
