// A lane's bytes and arithmetic, as "Lanes" in docs/protocol.md describes.

import { HEADER_BYTES, Op, request } from "./wire.js";

const REPLY_HEADER = "d100000000000030";
const REPLY_BYTES = 56;
const ID_LIMIT = 2n ** 64n;

export interface Grant {
  first: bigint;
  stride: bigint;
  startMs: number;
  endMs: number;
  step: bigint;
  tickMs: number;
  renewMs: number;
  width: bigint;
  mask: number;
}

export function askRequest(nowMs: number, ageMs: number): Buffer {
  const body = Buffer.alloc(16);
  body.writeBigUInt64BE(BigInt(Math.max(nowMs, 0)));
  body.writeBigUInt64BE(BigInt(Math.floor(ageMs)), 8);
  return request(Op.Lane, 1, body);
}

export function returnRequest(last: bigint): Buffer {
  const body = Buffer.alloc(8);
  if (last > 0n) body.writeBigUInt64BE(last);
  return request(Op.Lane, 1, body);
}

/** Returns the lane in a whole reply, or undefined if the bytes are anything else. */
export function parseGrant(frame: Buffer): Grant | undefined {
  if (frame.length !== REPLY_BYTES || frame.toString("hex", 0, HEADER_BYTES) !== REPLY_HEADER) {
    return undefined;
  }
  const grant = {
    first: frame.readBigUInt64BE(8),
    stride: frame.readBigUInt64BE(16),
    startMs: Number(frame.readBigUInt64BE(24)),
    endMs: Number(frame.readBigUInt64BE(32)),
    step: BigInt(frame.readUInt32BE(40)),
    tickMs: frame.readUInt32BE(44),
    renewMs: frame.readUInt32BE(48),
    width: BigInt(frame.readUInt16BE(52)),
    mask: frame.readUInt16BE(54),
  };
  return grant.step > 0n && grant.tickMs > 0 ? grant : undefined;
}

/** Returns the lane's lowest ID above `last` in the tick of `nowMs`, if it has one. */
export function laneId(grant: Grant, nowMs: number, last: bigint): bigint | undefined {
  const { startMs, tickMs, step } = grant;
  if (nowMs < startMs || nowMs >= grant.endMs) return undefined;
  const tick = Math.floor((nowMs - startMs) / tickMs);
  let hash = (startMs + tick * tickMs) >>> 0;
  hash = Math.imul(hash ^ (hash >>> 16), 0x9e3779b1);
  hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  const low = grant.first + BigInt(tick) * grant.stride + BigInt((hash >>> 22) & grant.mask) * step;
  const index = last < low ? 0n : (last - low) / step + 1n;
  const id = low + index * step;
  return index < grant.width && id < ID_LIMIT ? id : undefined;
}
