import type { Outcome, Task } from "./deadline.js";
import type { Session } from "./session.js";
import { MAX_COUNT, type Run } from "./wire.js";

const MAX_BATCH = 16_384;
const FOREVER_MS = 1e12; // keeps the times within 64 bits
const LONG_AGO_NS = -(2n ** 62n);

// Every call of next reads the clock, and this is the cheapest monotonic one.
const nowNs = process.hrtime.bigint.bind(process.hrtime);

/** Serves `next` from batches. Calls that find none share one request. */
export class Prefetcher {
  readonly #session: Session;
  readonly #maxAgeNs: bigint;
  #batch = 1;
  #staleAtNs = LONG_AGO_NS;

  // IDs are made from their runs one at a time, so a batch that goes stale has cost nothing.
  #runs: Run[] = []; // in reverse
  #id = 0n;
  #step = 0n;
  #leftInRun = 0;

  readonly #waiters = new Set<Outcome<bigint>>();
  #request?: { askers: Set<Outcome<bigint>>; abandon: () => void };
  #scheduled = false;

  constructor(session: Session, maxAgeMs: number) {
    this.#session = session;
    this.#maxAgeNs = BigInt(Math.ceil(Math.min(maxAgeMs, FOREVER_MS) * 1e6));
  }

  /** Returns a prefetched ID, if there is a fresh one. */
  pop(): bigint | undefined {
    return nowNs() < this.#staleAtNs ? this.#pop() : undefined;
  }

  drop(): void {
    this.#staleAtNs = LONG_AGO_NS;
  }

  readonly wait: Task<bigint> = (waiter) => {
    this.#waiters.add(waiter);
    this.#schedule();
    return () => {
      this.#waiters.delete(waiter);
      if (this.#request?.askers.has(waiter)) {
        this.#request.abandon();
        this.#finish();
      }
    };
  };

  #pop(): bigint | undefined {
    if (this.#leftInRun > 0) {
      this.#leftInRun--;
      return (this.#id += this.#step);
    }
    const run = this.#runs.pop();
    if (!run) return undefined;
    this.#step = run.step;
    this.#leftInRun = run.length - 1;
    return (this.#id = run.first);
  }

  #serve(pop: () => bigint | undefined): void {
    for (const waiter of this.#waiters) {
      const id = pop();
      if (id === undefined) return;
      this.#waiters.delete(waiter);
      waiter.resolve(id);
    }
  }

  // Deferred, so that calls made together are counted together.
  #schedule(): void {
    if (this.#scheduled || this.#request || this.#waiters.size === 0) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      this.#serve(() => this.pop()); // a call that is retrying may find a newer batch
      if (this.#waiters.size > 0) this.#ask();
    });
  }

  #ask(): void {
    const batch = this.#nextBatch();
    const askers = new Set(this.#waiters);
    const count = Math.min(Math.max(batch, askers.size), MAX_COUNT);
    const abandon = this.#session.askIds(count, undefined, {
      resolve: (runs) => {
        this.#batch = count;
        this.#runs = runs.reverse();
        this.#leftInRun = 0;
        this.#staleAtNs = nowNs() + this.#maxAgeNs;
        this.#serve(() => this.#pop());
        this.#finish();
      },
      reject: (error) => {
        for (const waiter of this.#waiters) waiter.reject(error);
        this.#waiters.clear();
        this.#finish();
      },
    });
    this.#request = { askers, abandon };
  }

  #finish(): void {
    this.#request = undefined;
    this.#schedule();
  }

  #nextBatch(): number {
    const staleForNs = nowNs() - this.#staleAtNs;
    if (staleForNs < 0n) return Math.min(this.#batch * 2, MAX_BATCH);
    return staleForNs < this.#maxAgeNs ? Math.ceil(this.#batch / 2) : 1;
  }
}
