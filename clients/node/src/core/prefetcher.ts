import type { Outcome, Task } from "./call.js";
import { monotonicMs } from "./clock.js";
import type { Line, Session } from "./session.js";
import { MAX_COUNT, type Run } from "./wire.js";

const MAX_BATCH = 16_384;
const BUSY_BATCH = 8;

/** Serves `next` from batches. Calls that find none share one request. */
export class Prefetcher {
  /** When the latest batch goes stale, on the monotonic clock. */
  staleAtMs = -Infinity;
  readonly #session: Session;
  readonly #line: Line;
  readonly #maxAgeMs: number;
  #batch = 1;

  // IDs are made from their runs one at a time, so a batch that goes stale has cost nothing.
  #runs: Run[] = []; // in reverse
  #id = 0n;
  #step = 0n;
  #leftInRun = 0;

  readonly #waiters = new Set<Outcome<bigint>>();
  #request?: { askers: Set<Outcome<bigint>>; abandon: () => void };
  #scheduled = false;

  constructor(session: Session, line: Line, maxAgeMs: number) {
    this.#line = line;
    this.#session = session;
    this.#maxAgeMs = maxAgeMs;
  }

  /** Whether the latest batch was so large that the next should come from the daemon too. */
  get busy(): boolean {
    return this.#batch > BUSY_BATCH;
  }

  drop(): void {
    this.staleAtMs = -Infinity;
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

  /** Gets a batch on another line, for a caller that cannot wait for the shared request. */
  askAlone(line: Line): Task<bigint> {
    return ({ resolve, reject }) => {
      const count = this.#nextBatch();
      return this.#session.askIds(line, count, undefined, {
        resolve: ({ runs }) => {
          this.#stock(count, runs);
          resolve(this.pop() as bigint);
        },
        reject,
      });
    };
  }

  /** Returns the next ID of the latest batch, however old that is. */
  pop(): bigint | undefined {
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

  #stock(count: number, runs: Run[]): void {
    this.#batch = count;
    this.#runs = runs.reverse();
    this.#leftInRun = 0;
    this.staleAtMs = monotonicMs() + this.#maxAgeMs;
  }

  #serve(waiters: Iterable<Outcome<bigint>>): void {
    for (const waiter of waiters) {
      const id = this.pop();
      if (id === undefined) return;
      this.#waiters.delete(waiter);
      waiter.resolve(id);
    }
  }

  // Deferred, so that calls made together are counted together.
  #schedule(): void {
    if (this.#scheduled || this.#request || this.#waiters.size === 0) return;
    this.#scheduled = true;
    void Promise.resolve().then(() => {
      this.#scheduled = false;
      // A call that is retrying may find a newer batch.
      if (monotonicMs() < this.staleAtMs) this.#serve(this.#waiters);
      if (this.#waiters.size > 0) this.#ask();
    });
  }

  #ask(): void {
    const askers = new Set(this.#waiters);
    const count = Math.min(Math.max(this.#nextBatch(), askers.size), MAX_COUNT);
    const abandon = this.#session.askIds(this.#line, count, undefined, {
      resolve: ({ runs, overtaken }) => {
        this.#stock(count, runs);
        // Calls that began after the request may have seen the higher ID that overtook it.
        this.#serve(overtaken ? askers : this.#waiters);
        if (overtaken) this.#stock(count, []);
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
    const staleForMs = monotonicMs() - this.staleAtMs;
    if (staleForMs < 0) return Math.min(this.#batch * 2, MAX_BATCH);
    return staleForMs < this.#maxAgeMs ? Math.ceil(this.#batch / 2) : 1;
  }
}
