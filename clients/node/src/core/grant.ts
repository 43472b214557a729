// A lane's bytes and arithmetic, as "Lanes" in docs/protocol.md describes.

import { HEADER_BYTES, Op, request, uint64s } from "./wire.js";

const REPLY_HEADER = "d100000000000030";
const REPLY_BYTES = 56;
const ID_LIMIT = 2n ** 64n;

export interface Grant {
  first: bigint;
  stride: bigint;
  startMs: number;
  endMs: number;
  step: number;
  tickMs: number;
  renewMs: number;
  width: number;
  mask: number;
}

export function askRequest(nowMs: number, ageMs: number): Buffer {
  return request(Op.Lane, 1, uint64s(BigInt(nowMs), BigInt(Math.floor(ageMs))));
}

export function returnRequest(last: bigint): Buffer {
  return request(Op.Lane, 1, uint64s(last));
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
    step: frame.readUInt32BE(40),
    tickMs: frame.readUInt32BE(44),
    renewMs: frame.readUInt32BE(48),
    width: frame.readUInt16BE(52),
    mask: frame.readUInt16BE(54),
  };
  return grant.stride > 0n && grant.step > 0 && grant.width > 0 && grant.tickMs > 0
    ? grant
    : undefined;
}

/** Returns the lane's lowest ID above `last` in the ticks of the last `backMs`, or the present one. */
export function laneId(grant: Grant, nowMs: number, last: bigint, backMs = 0): bigint | undefined {
  const { first, stride, startMs, tickMs, step } = grant;
  if (nowMs < startMs || nowMs >= grant.endMs) return undefined;
  const newest = Math.floor((nowMs - startMs) / tickMs);
  let tick = backMs > tickMs ? Math.max(newest + 1 - Math.floor(backMs / tickMs), 0) : newest;
  while (tick <= newest) {
    let hash = (startMs + tick * tickMs) >>> 0;
    hash = Math.imul(hash ^ (hash >>> 16), 0x9e3779b1);
    hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
    const low = first + BigInt(tick) * stride + BigInt(((hash >>> 22) & grant.mask) * step);
    if (last < low) return low < ID_LIMIT ? low : undefined;
    const index = Math.floor(Number(last - low) / step) + 1;
    if (index < grant.width) {
      const id = low + BigInt(index * step);
      return id < ID_LIMIT ? id : undefined;
    }
    tick = Math.max(tick + 1, Number((last - first) / stride));
  }
  return undefined;
}
