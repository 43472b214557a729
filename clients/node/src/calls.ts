import * as check from "./arguments.js";
import { monotonicMs } from "./clock.js";
import { Deadline, defaultTimeoutMs, type Task } from "./deadline.js";
import { TimeoutError } from "./errors.js";
import { laneId } from "./grant.js";
import { Lane } from "./lane.js";
import { Prefetcher } from "./prefetcher.js";
import { Session } from "./session.js";
import type { Request, Source } from "./source.js";
import { TurnWatch } from "./turn-watch.js";
import * as wire from "./wire.js";

const REST_MS = 100;
const TICK_WAIT_MS = 1;

/** Decides where each call gets its items from, and how long it may try. */
export class Calls implements Source {
  readonly session: Session;
  readonly #prefetcher: Prefetcher;
  readonly #lane: Lane;
  readonly #turns = new TurnWatch();
  readonly #prefetches: boolean;
  readonly #timeoutMs: number | RangeError;
  #restUntilMs = 0; // until then, a client with a lane asks the daemon for no IDs
  #repliesWhenDown = -1; // the daemon is down until there have been more replies than these
  #open = 0;
  #closing = false;

  constructor(socket: string | undefined, timeoutMs: number | undefined, maxAgeMs: number) {
    this.session = new Session(socket, () => {
      this.#dropIds();
    });
    this.#prefetcher = new Prefetcher(this.session, maxAgeMs);
    this.#lane = new Lane(this.session, maxAgeMs);
    this.#timeoutMs = timeoutMs ?? defaultTimeoutMs();
    this.#prefetches = maxAgeMs > 0 && typeof this.#timeoutMs === "number";
  }

  /** Gets one ID, at once if that takes neither a round trip nor a turn of the event loop. */
  next(signal?: AbortSignal): bigint | Promise<bigint> {
    if (!this.#prefetches) return one(this.ids(1, undefined, signal));
    const nowMs = monotonicMs();
    if (this.#turns.isOverdue(nowMs)) return this.#nextAfterTurn(signal);
    const id = this.#draw(nowMs);
    if (id === undefined) return this.#call(signal, (deadline) => this.#fetch(deadline));
    this.#turns.note(nowMs);
    return id;
  }

  #nextAfterTurn(signal?: AbortSignal): Promise<bigint> {
    return this.#call(signal, async (deadline) => {
      await this.#turns.wait();
      signal?.throwIfAborted();
      return this.#draw(monotonicMs()) ?? this.#fetch(deadline);
    });
  }

  /** Returns a prefetched ID, or else one from the lane, if there is one. */
  #draw(nowMs: number): bigint | undefined {
    const prefetcher = this.#prefetcher;
    const fresh = nowMs < prefetcher.staleAtMs;
    const prefetched = fresh ? prefetcher.pop() : undefined;
    if (prefetched !== undefined) return prefetched;

    const wallMs = this.#lane.tend(nowMs);
    const grant = this.#lane.grant;
    if (!grant || (fresh && prefetcher.busy && nowMs >= this.#restUntilMs)) return undefined;
    const id = laneId(grant, wallMs, this.session.lastId);
    if (id !== undefined) this.session.lastId = id;
    return id;
  }

  /** Gets one ID, after `#draw` had none. */
  async #fetch(deadline: Deadline): Promise<bigint> {
    while (Date.now() < (this.#lane.grant?.endMs ?? 0)) {
      const id = (await this.#askBesideLane(deadline)) ?? this.#draw(monotonicMs());
      if (id !== undefined) return id;
    }
    if (this.#isDown()) await this.#probe(deadline);
    return deadline.run(this.#prefetcher.wait);
  }

  ids(n: number, after: bigint | undefined, signal?: AbortSignal): Promise<bigint[]> {
    return this.#collect(n, signal, (count) => ({ resolve, reject }) => {
      return this.session.askIds(count, after, {
        resolve: ({ runs }) => {
          this.#prefetcher.drop(); // they are lower than these
          resolve(wire.expand(runs));
        },
        reject,
      });
    });
  }

  items<T>({ op, n, body, parse }: Request<T>, signal?: AbortSignal): Promise<T[]> {
    return this.#collect(n, signal, (count) => this.session.ask(op, count, body, parse));
  }

  /** Repeats a request until it has given n items. */
  async #collect<T>(
    n: number,
    signal: AbortSignal | undefined,
    ask: (count: number) => Task<T[]>,
  ): Promise<T[]> {
    signal?.throwIfAborted();
    if (check.integer("n", n, 0, 2 ** 32 - 1) === 0) return [];
    return this.#call(signal, async (deadline) => {
      if (this.#isDown()) await this.#probe(deadline);
      const items: T[] = [];
      while (items.length < n) {
        const count = Math.min(n - items.length, wire.MAX_COUNT);
        for (const item of await deadline.run(ask(count))) items.push(item);
      }
      return items;
    });
  }

  close(): void {
    this.#closing = this.#open > 0;
    if (this.#closing) return;
    this.#dropIds();
    this.session.disconnect();
  }

  #dropIds(): void {
    this.#prefetcher.drop();
    this.#lane.giveUp();
  }

  /** Makes a quick attempt at an ID, or, while resting, waits for the lane's next tick. */
  async #askBesideLane(deadline: Deadline): Promise<bigint | undefined> {
    if (monotonicMs() < this.#restUntilMs) {
      await deadline.sleep(TICK_WAIT_MS);
      return undefined;
    }
    const result = await deadline.tryQuickly(this.#prefetcher.wait);
    if ("value" in result) return result.value;
    if (!result.error.retryable) throw result.error;
    if (!(result.error instanceof TimeoutError)) deadline.failure = result.error;
    this.#restUntilMs = monotonicMs() + REST_MS;
    return undefined;
  }

  #isDown(): boolean {
    return this.session.replies === this.#repliesWhenDown;
  }

  async #probe(deadline: Deadline): Promise<void> {
    const result = await deadline.tryQuickly(this.session.ask(wire.Op.Info, 1, undefined, String));
    if ("error" in result && this.#isDown()) throw result.error;
  }

  async #call<T>(
    signal: AbortSignal | undefined,
    work: (deadline: Deadline) => Promise<T>,
  ): Promise<T> {
    if (typeof this.#timeoutMs !== "number") throw this.#timeoutMs;
    const replies = this.session.replies;
    let deadline;
    this.#open++;
    try {
      // Leave the caller's stack, which may be about to overflow, before changing shared state.
      await Promise.resolve();
      deadline = new Deadline(this.session.path, this.#timeoutMs, signal);
      return await work(deadline);
    } finally {
      if (deadline?.reached && replies === this.session.replies) this.#repliesWhenDown = replies;
      deadline?.release();
      this.#open--;
      if (this.#closing) this.close();
    }
  }
}

export async function one<T>(items: Promise<T[]>): Promise<T> {
  return (await items)[0] as T;
}
