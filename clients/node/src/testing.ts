// A fake for tests, which needs no daemon.

import { inspect } from "node:util";
import { fakes } from "./client.js";
import { IdgenError, refusalNamed } from "./core/errors.js";
import type { Info, Key, Source } from "./core/values.js";
import * as wire from "./core/wire.js";
import { bitsOf, lastTick, Layout, shiftOf, tickAt } from "./layout.js";

const NAME = /^(?!.*\.\.)[^\W_][\w.-]{0,63}(\/[^\W_][\w.-]{0,127})?$/;

// Rows often outlive the fake that numbered them, so all the fakes of a thread share these.
let keysMade = 0;
const usedCounters = new Map<bigint, number>(); // by the lowest ID of a tick and shard

/** What answers in place of the daemon. */
export interface Fake {
  readonly layout: Layout;
  /** Makes every call that needs the daemon fail with this error at once, until `fail(null)`. */
  fail(error: IdgenError | null): void;
  /** Ends the fake. Clients go back to an earlier fake, or else to the daemon. */
  restore(): void;
}

/**
 * Answers the calls of every client in this thread from memory, until `restore()`.
 *
 * IDs rise and carry the time of `Date.now()`, which they follow if a test sets it back. Every
 * sequence and pool exists, and each sequence or scope counts from 1. IDs and keys are unique only
 * within this thread.
 */
export function fake(layout: Layout | string = "thread"): Fake {
  const source = new FakeDaemon(layout instanceof Layout ? layout : new Layout(layout));
  fakes.unshift(source);
  return {
    layout: source.layout,
    fail(error) {
      if (error !== null && !(error instanceof IdgenError)) {
        throw new TypeError(`give null or an error such as ConnectionError, not ${inspect(error)}`);
      }
      source.failure = error;
    },
    restore() {
      if (fakes.includes(source)) fakes.splice(fakes.indexOf(source), 1);
    },
  };
}

class FakeDaemon implements Source {
  failure: IdgenError | null = null;
  readonly #sequences = new Map<string, bigint>();
  #clockTick = 0; // of the clock's latest reading
  #tick = 0; // of the latest ID

  constructor(readonly layout: Layout) {}

  async next(signal?: AbortSignal): Promise<bigint> {
    return (await this.ids(1, undefined, signal))[0] as bigint;
  }

  nextSync(): bigint {
    if (this.failure) throw this.failure;
    return this.#id(0);
  }

  ids(n: number, after: bigint | undefined, signal?: AbortSignal): Promise<bigint[]> {
    return this.#repeat(n, signal, () => this.#id(0, after));
  }

  shardIds(shard: number, n: number, signal?: AbortSignal): Promise<bigint[]> {
    const bits = bitsOf(this.layout, "shard");
    const lacks = `the layout ${this.layout.toString()} has no`;
    return this.#repeat(n, signal, () => {
      if (bits === 0) {
        throw refusalNamed("UNSUPPORTED", `${lacks} shards; use one such as fake("instagram")`);
      }
      if (shard >= 2 ** bits) throw refusalNamed("NOT_FOUND", `${lacks} shard ${shard}`);
      return this.#id(shard);
    });
  }

  sequence(name: string, n: number, signal?: AbortSignal): Promise<bigint[]> {
    return this.#repeat(n, signal, () => {
      checkName(name);
      const value = (this.#sequences.get(name) ?? 0n) + 1n;
      this.#sequences.set(name, value);
      return value;
    });
  }

  keys(pool: string, n: number, signal?: AbortSignal): Promise<Key[]> {
    return this.#repeat(n, signal, () => {
      checkName(pool);
      return { text: `k${(++keysMade).toString(16).padStart(5, "0")}`, expires: null };
    });
  }

  async info(signal?: AbortSignal): Promise<Info> {
    const { epoch, tickMs, unsigned } = this.layout;
    const lines =
      `version=fake\nready=true\nmachine=0\nstore=local\nlayout=${this.layout.toString()}\n` +
      `epoch_ms=${epoch.getTime()}\ntick_ms=${tickMs}\nunsigned=${String(unsigned)}\n`;
    return (await this.#repeat(1, signal, () => wire.info(Buffer.from(lines))))[0] as Info;
  }

  async #repeat<T>(n: number, signal: AbortSignal | undefined, item: () => T): Promise<T[]> {
    await Promise.resolve(); // as with a daemon, a caller may still abort the call
    signal?.throwIfAborted();
    if (this.failure) throw this.failure;
    return Array.from({ length: n }, item);
  }

  /** Where a daemon would wait for a later tick, this borrows from it. */
  #id(shard: number, after = 0n): bigint {
    const { layout } = this;
    const place = (name: string, value: number) => BigInt(value) << shiftOf(layout, name);
    const now = tickAt(layout, Date.now());
    if (now < this.#clockTick) this.#tick = now;
    this.#clockTick = now;
    // Even before the epoch no ID is 0, which an ORM would take for none.
    this.#tick = Math.max(this.#tick, now, Number(after >> shiftOf(layout, "time")) + 1);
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
}

function checkName(name: string): void {
  if (NAME.test(name)) return;
  const remedy = "use letters, digits, '_', '.' and '-'";
  throw refusalNamed("BAD_REQUEST", `${inspect(name)} is not a valid name: ${remedy}`);
}
