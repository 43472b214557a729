/** A short key from a pool. */
export interface Key {
  text: string;
  /** When you must stop using the key; null is never. */
  expires: Date | null;
}

/** What the daemon says about itself. */
export interface Info {
  version: string;
  ready: boolean;
  /** Why the daemon is not ready. */
  reason: string;
  machine: number | null;
  /** The fields of an ID, from the highest bits to the lowest. */
  layout: { name: string; bits: number }[];
  epoch: Date;
  tickMs: number;
  maxAgeMs: number;
  unsigned: boolean;
  store: string;
  /** Every line as the daemon sent it, those of newer daemons too. */
  raw: Record<string, string>;
}

/** An ID taken apart. */
export interface Decoded {
  id: bigint;
  time: Date;
  /** Every field but the time, such as machine, thread and counter. */
  fields: Record<string, number>;
}

/** Makes `JSON.stringify(value, jsonReplacer)` write each BigInt as a decimal string. */
export function jsonReplacer(_key: string, value: unknown): unknown {
  return typeof value === "bigint" ? value.toString() : value;
}

export const LAST_MS = 253_402_300_799_000; // the end of the year 9999, where every layout ends

export function fromUnixMs(ms: number): Date {
  return new Date(Math.min(ms, LAST_MS));
}
