// The meaning of an ID's bits. Nothing here needs a daemon.

import { inspect, types } from "node:util";
import * as check from "./arguments.js";
import { fromUnixMs, LAST_MS } from "./core/values.js";

/** The daemon's settings of the same names. */
export interface LayoutOptions {
  /** When the time field is 0. By default the preset's, else 2026-01-01 UTC. */
  epoch?: Date | undefined;
  /** The unit of the time field, 1 to 1000. By default the preset's, else 1. */
  tickMs?: number | undefined;
  /** Whether IDs may use the sign bit. */
  unsigned?: boolean | undefined;
}

/** A named group of an ID's bits. */
export interface Field {
  readonly name: string;
  readonly bits: number;
}

/** An ID taken apart. */
export interface Decoded {
  id: bigint;
  time: Date;
  /** Every field but the time, such as machine, thread and counter. */
  fields: Record<string, number>;
}

/** The two ends of a BETWEEN. */
export interface Bounds {
  lowest: bigint;
  highest: bigint;
}

const DEFAULT_EPOCH_MS = 1_767_225_600_000; // 2026-01-01T00:00:00Z
const SAMPLE = "time:41,machine:10,counter:12";

const PRESETS = new Map<string, { fields: string; tickMs?: number; epochMs?: number }>([
  ["thread", { fields: "time:41,machine:10,thread:3,counter:10" }],
  ["snowflake", { fields: "time:41,machine:10,counter:12" }],
  ["instagram", { fields: "time:41,shard:13,counter:10" }],
  ["pods", { fields: "time:41,machine:13,counter:9" }],
  ["compact56", { fields: "time:41,machine:8,thread:2,counter:4" }],
  ["js53", { fields: "time:37,machine:8,counter:8", tickMs: 10 }],
  ["sonyflake", { fields: "time:39,counter:8,machine:16", tickMs: 10 }],
  ["twitter", { fields: "time:41,datacenter:5,worker:5,counter:12", epochMs: 1_288_834_974_657 }],
  ["discord", { fields: "time:42,worker:5,process:5,counter:12", epochMs: 1_420_070_400_000 }],
]);

/** What the bits of an ID mean. */
export class Layout {
  /** From the highest bits to the lowest, with time first. */
  readonly fields: readonly Field[];
  readonly epoch: Date;
  readonly tickMs: number;
  readonly unsigned: boolean;

  /** Takes a preset's name, or fields such as time:41,machine:10,counter:12. */
  constructor(layout = "thread", options: LayoutOptions = {}) {
    if (typeof layout !== "string") {
      throw new TypeError(`a layout is a string, such as "snowflake", not ${inspect(layout)}`);
    }
    const text = layout.trim().toLowerCase();
    const preset = PRESETS.get(text) ?? { fields: text };
    const { epoch = new Date(preset.epochMs ?? DEFAULT_EPOCH_MS), unsigned = false } = options;
    this.fields = parseFields(preset.fields);
    this.epoch = new Date(unixMs("epoch", epoch));
    this.tickMs = check.integer("tickMs", options.tickMs ?? preset.tickMs ?? 1, 1, 1000);
    this.unsigned = unsigned;
  }

  toString(): string {
    return formatFields(this.fields);
  }

  /** Takes an ID apart. One that is wider than the layout is a RangeError. */
  decode(id: bigint | string): Decoded {
    const whole = check.id(id);
    let rest = whole;
    const values: [string, number][] = [];
    for (const { name, bits } of [...this.fields].reverse()) {
      values.unshift([name, Number(BigInt.asUintN(bits, rest))]);
      rest >>= BigInt(bits);
    }
    if (rest !== 0n) {
      throw new RangeError(
        `${whole} is wider than the layout ${this.toString()}; it comes from another layout`,
      );
    }
    const { time = 0, ...fields } = Object.fromEntries(values);
    return { id: whole, time: timeOf(this, time), fields };
  }

  /**
   * The lowest and highest ID of the times from `from` to `to`, both included. A span that reaches
   * outside the layout's lifetime is cut to it. One that lies wholly outside, or runs backwards,
   * is a RangeError.
   */
  bounds(from: Date, to: Date): Bounds {
    if (unixMs("from", from) > unixMs("to", to)) {
      throw new RangeError(`${inspect(from)} is after ${inspect(to)}; give the earlier time first`);
    }
    const first = Math.max(tickAt(this, from.getTime()), 0);
    const last = Math.min(tickAt(this, to.getTime()), lastTick(this));
    if (first > last) {
      const lifetime = `${inspect(this.epoch)} to ${inspect(timeOf(this, lastTick(this) + 1))}`;
      throw new RangeError(`no ID has such a time: the layout lasts from ${lifetime}`);
    }
    const shift = shiftOf(this, "time");
    return { lowest: BigInt(first) << shift, highest: (BigInt(last + 1) << shift) - 1n };
  }
}

export function formatFields(fields: readonly Field[]): string {
  return fields.map(({ name, bits }) => `${name}:${bits}`).join(",");
}

/** The width of a field, or 0 if the layout lacks it. */
export function bitsOf(layout: Layout, name: string): number {
  return layout.fields.find((field) => field.name === name)?.bits ?? 0;
}

/** How many bits lie below a field. */
export function shiftOf({ fields }: Layout, name: string): bigint {
  return BigInt(width(fields.slice(fields.findIndex((field) => field.name === name) + 1)));
}

export function tickAt(layout: Layout, unixMs: number): number {
  return Math.floor((unixMs - layout.epoch.getTime()) / layout.tickMs);
}

/** The last tick that has IDs. */
export function lastTick(layout: Layout): number {
  const signBit = width(layout.fields) === 64 && !layout.unsigned ? 1 : 0;
  return Math.min(2 ** (bitsOf(layout, "time") - signBit), tickAt(layout, LAST_MS)) - 1;
}

function timeOf(layout: Layout, tick: number): Date {
  return fromUnixMs(layout.epoch.getTime() + tick * layout.tickMs);
}

function width(fields: readonly Field[]): number {
  return fields.reduce((sum, { bits }) => sum + bits, 0);
}

function parseFields(text: string): Field[] {
  if (!text.includes(":")) {
    const presets = [...PRESETS.keys()].join(", ");
    throw new RangeError(
      `${inspect(text)} is not a layout: use one of ${presets}, or fields such as ${SAMPLE}`,
    );
  }
  const fields: Field[] = [];
  for (const part of text.split(",")) {
    const [, name, bits] = /^\s*(\w+)\s*:\s*([1-9]\d?)\s*$/.exec(part) ?? [];
    if (!name || Number(bits) > 63) {
      const remedy = "write a name and 1 to 63 bits, as in shard:8";
      throw new RangeError(`${inspect(part)} is not a field: ${remedy}`);
    }
    if (fields.some((field) => field.name === name)) {
      throw new RangeError(`the field ${name} appears twice; name each field once`);
    }
    fields.push({ name, bits: Number(bits) });
  }
  if (fields[0]?.name !== "time") {
    throw new RangeError(`the first field must be time, as in ${SAMPLE}`);
  }
  if (width(fields) > 64) {
    throw new RangeError(`the fields add up to ${width(fields)} bits; an ID has at most 64`);
  }
  return fields;
}

function unixMs(name: string, time: Date): number {
  if (!types.isDate(time)) throw new TypeError(`${name} must be a Date, not ${inspect(time)}`);
  if (Number.isNaN(time.getTime())) throw new RangeError(`${name} is an invalid Date`);
  return time.getTime();
}
