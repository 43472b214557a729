import { Call, defaultTimeoutMs, type Course, type Task } from "./call.js";
import { monotonicMs, wallMs } from "./clock.js";
import { dialSocket } from "./connection.js";
import { Counters } from "./counters.js";
import { Lane } from "./lane.js";
import { Prefetcher } from "./prefetcher.js";
import { relay } from "./relay.js";
import { Session, type Line } from "./session.js";
import { TurnWatch } from "./turn-watch.js";
import type { Info, Key, Source } from "./values.js";
import * as wire from "./wire.js";
import { Op } from "./wire.js";

const REST_MS = 100;
const TICK_WAIT_MS = 1;

/** A client's view of the daemon. It decides where each call gets its values from. */
export class Daemon implements Source {
  readonly session: Session;
  readonly #main: Line = { dial: dialSocket };
  readonly #relayed: Line = { dial: (path, listener) => relay().dial(path, listener) };
  readonly #counters = new Counters();
  readonly #prefetcher: Prefetcher;
  readonly #lane: Lane;
  readonly #turns = new TurnWatch();
  readonly #prefetches: boolean;
  readonly #timeoutMs: number | RangeError;
  #restUntilMs = 0; // until then, a client with a lane asks the daemon for no IDs
  #repliesWhenDown = -1; // the daemon is down until there have been more replies than these
  #openCalls = 0;
  #closing = false;

  constructor(socket: string | undefined, timeoutMs: number | undefined, maxAgeMs: number) {
    this.session = new Session(socket, () => this.#dropIds());
    this.#prefetcher = new Prefetcher(this.session, this.#main, maxAgeMs);
    this.#lane = new Lane(this.session, maxAgeMs);
    this.#timeoutMs = timeoutMs ?? defaultTimeoutMs();
    this.#prefetches = maxAgeMs > 0 && typeof this.#timeoutMs === "number";
  }

  /** Gets one ID, at once if that takes neither a round trip nor a turn of the event loop. */
  next(signal?: AbortSignal): bigint | Promise<bigint> {
    if (!this.#prefetches) return this.ids(1, undefined, signal).then(only);
    const nowMs = monotonicMs();
    const overdue = this.#turns.isOverdue(nowMs);
    const id = overdue ? undefined : this.#draw(nowMs);
    if (id === undefined) return this.#nextLater(overdue, signal);
    this.#turns.note(nowMs);
    return id;
  }

  #nextLater(afterTurn: boolean, signal?: AbortSignal): Promise<bigint> {
    return this.#call(signal, function* (call) {
      if (afterTurn) yield* call.run(this.#turns.wait);
      signal?.throwIfAborted();
      const id = afterTurn ? this.#draw(monotonicMs()) : undefined;
      return id ?? (yield* this.#fetch(call, this.#main, this.#prefetcher.wait));
    });
  }

  nextSync(): bigint {
    const id = this.#prefetches ? this.#draw(monotonicMs()) : undefined;
    if (id !== undefined) return id;
    const thread = relay(); // whose start is no wait for the daemon, and so precedes the deadline
    const call = this.#newCall();
    const fetch = this.#fetch(call, this.#relayed, this.#prefetcher.askAlone(this.#relayed));
    return thread.follow(this.#watch(call, fetch));
  }

  ids(n: number, after: bigint | undefined, signal?: AbortSignal): Promise<bigint[]> {
    const ask = (count: number): Task<bigint[]> => {
      return ({ resolve, reject }) =>
        this.session.askIds(this.#main, count, after, {
          resolve: ({ runs }) => {
            this.#prefetcher.drop(); // they are lower than these
            resolve(wire.expand(runs));
          },
          reject,
        });
    };
    return this.#call(signal, (call) => this.#collect(call, n, ask));
  }

  shardIds(shard: number, n: number, signal?: AbortSignal): Promise<bigint[]> {
    const body = Buffer.alloc(4);
    body.writeUInt32BE(shard);
    const ask = (count: number) =>
      this.session.ask(this.#main, Op.ShardIds, count, wire.numbers, body);
    return this.#call(signal, (call) => this.#collect(call, n, ask));
  }

  sequence(name: string, n: number, signal?: AbortSignal): Promise<bigint[]> {
    return this.#count(Op.Sequence, name, n, wire.numbers, signal);
  }

  keys(pool: string, n: number, signal?: AbortSignal): Promise<Key[]> {
    return this.#count(Op.Keys, pool, n, wire.keys, signal);
  }

  info(signal?: AbortSignal): Promise<Info> {
    const ask = () => this.session.ask(this.#main, Op.Info, 1, (body) => [wire.info(body)]);
    return this.#call(signal, (call) => this.#collect(call, 1, ask)).then(only);
  }

  close(): void {
    this.#closing = this.#openCalls > 0;
    if (this.#closing) return;
    this.#dropIds();
    const lines: Line[] = [this.#main, this.#relayed, ...this.#counters.lines];
    for (const line of lines) line.connection?.close();
  }

  #dropIds(): void {
    this.#prefetcher.drop();
    this.#lane.giveUp();
  }

  /** Returns a prefetched ID, or else one from the lane, if there is one. */
  #draw(nowMs: number): bigint | undefined {
    const prefetcher = this.#prefetcher;
    if (nowMs >= prefetcher.staleAtMs) return this.#lane.draw(nowMs, false);
    return (
      prefetcher.pop() ?? this.#lane.draw(nowMs, prefetcher.busy && nowMs >= this.#restUntilMs)
    );
  }

  /** Gets one ID by a task, after `#draw` had none. While there is a lane, it waits only briefly. */
  *#fetch(call: Call, line: Line, task: Task<bigint>): Course<bigint> {
    while (wallMs() < this.#lane.endMs) {
      if (monotonicMs() < this.#restUntilMs) {
        yield* call.pause(TICK_WAIT_MS);
      } else {
        const result = yield* call.attempt(task, "quickly");
        if ("value" in result) return result.value;
        if (!result.error.retryable) throw result.error;
        this.#restUntilMs = monotonicMs() + REST_MS;
      }
      const id = this.#draw(monotonicMs());
      if (id !== undefined) return id;
    }
    yield* this.#failIfDown(call, line);
    return yield* call.run(task);
  }

  #count<T>(op: Op, name: string, n: number, parse: wire.Parser<T[]>, signal?: AbortSignal) {
    const counter = `${op} ${name}`;
    const ask = (line: Line) => (count: number) =>
      this.#counters.watch(counter, this.session.ask(line, op, count, parse, Buffer.from(name)));
    return this.#call(signal, (call) =>
      this.#counters.use(counter, call, (line) => this.#collect(call, n, ask(line))),
    );
  }

  /** Repeats a request until it has given n items. */
  *#collect<T>(call: Call, n: number, ask: (count: number) => Task<T[]>): Course<T[]> {
    if (n > 0) yield* this.#failIfDown(call, this.#main);
    const items: T[] = [];
    while (items.length < n) {
      const count = Math.min(n - items.length, wire.MAX_COUNT);
      for (const item of yield* call.run(ask(count))) items.push(item);
    }
    return items;
  }

  *#failIfDown(call: Call, line: Line): Course<void> {
    const isDown = () => this.session.replies === this.#repliesWhenDown;
    if (!isDown()) return;
    const result = yield* call.attempt(this.session.ask(line, Op.Info, 1, String), "quickly");
    if ("error" in result && isDown()) throw result.error;
    call.failure = undefined; // what INFO met is not the call's own failure
  }

  /** Takes the daemon to be down if a call waits out its deadline while no reply arrives. */
  *#watch<T>(call: Call, course: Course<T>): Course<T> {
    const replies = this.session.replies;
    try {
      return yield* course;
    } finally {
      if (call.expired && replies === this.session.replies) this.#repliesWhenDown = replies;
    }
  }

  #newCall(): Call {
    if (typeof this.#timeoutMs !== "number") throw this.#timeoutMs;
    return new Call(this.session.path, this.#timeoutMs);
  }

  async #call<T>(
    signal: AbortSignal | undefined,
    course: (this: Daemon, call: Call) => Course<T>,
  ): Promise<T> {
    this.#openCalls++;
    try {
      // Leave the caller's stack, which may be about to overflow, before changing shared state.
      await Promise.resolve();
      const call = this.#newCall();
      return await call.follow(this.#watch(call, course.call(this, call)), signal);
    } finally {
      this.#openCalls--;
      if (this.#closing) this.close();
    }
  }
}

export function only<T>(items: T[]): T {
  return items[0] as T;
}
