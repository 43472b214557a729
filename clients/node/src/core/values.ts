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

/** Where a client gets its values from: the daemon, or a test's fake. Arguments have been checked. */
export interface Source {
  next(signal?: AbortSignal): bigint | Promise<bigint>;
  nextSync(): bigint;
  ids(n: number, after: bigint | undefined, signal?: AbortSignal): Promise<bigint[]>;
  shardIds(shard: number, n: number, signal?: AbortSignal): Promise<bigint[]>;
  sequence(name: string, n: number, signal?: AbortSignal): Promise<bigint[]>;
  keys(pool: string, n: number, signal?: AbortSignal): Promise<Key[]>;
  info(signal?: AbortSignal): Promise<Info>;
}

export const LAST_MS = 253_402_300_799_000; // the end of the year 9999, where every layout ends

export function fromUnixMs(ms: number): Date {
  return new Date(Math.min(ms, LAST_MS));
}
