import { onAbort } from "./abort.js";
import { clearTimeout, monotonicMs, setImmediate, setTimeout } from "./clock.js";
import { TimeoutError, type IdgenError } from "./errors.js";
import { afterFailure } from "./retry.js";

// A dial and a reply take several turns of the event loop. With one timer, a process whose turns
// are long would never hear the daemon again, so a quick attempt counts its time in steps.
const QUICK_STEPS = 4;
const QUICK_STEP_MS = 5;
const MAX_TIMER_MS = 2 ** 31 - 1; // a longer timer would fire at once

/** Where a task reports its outcome. `reject` without an error means "start me again". */
export interface Outcome<T> {
  resolve: (value: T) => void;
  reject: (error?: IdgenError) => void;
}

/**
 * Starts some work and returns the function that abandons it. Tasks use callbacks, not promises,
 * so that each reply takes effect before the next one is read.
 */
export type Task<T> = (outcome: Outcome<T>) => () => void;

/**
 * The course of a call. Wherever it has to wait, it yields the most milliseconds to wait for.
 * So the same code serves calls that return a promise and calls that block the thread.
 */
export type Course<T> = Generator<number, T, void>;

/** One call's deadline, abort signal and retries. */
export class Call {
  /** The latest failure that was worth a retry. */
  failure?: IdgenError;
  /** Whether the call ran out of time. */
  expired = false;
  /** Tells whether the call is for a counter that is marked as failing. */
  counterFailing = (): boolean => false;
  readonly #path: string;
  readonly #timeoutMs: number;
  readonly #deadlineMs: number;
  #aborted?: AbortSignal;
  #wake?: () => void;

  constructor(path: string, timeoutMs: number) {
    this.#path = path;
    this.#timeoutMs = timeoutMs;
    this.#deadlineMs = monotonicMs() + timeoutMs;
  }

  /** Follows a course on the event loop. Its timer is what keeps the process alive. */
  async follow<T>(course: Course<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const abort = () => {
      this.#aborted = signal;
      this.#wake?.();
    };
    const unwatch = signal && onAbort(signal, abort);
    try {
      for (let step = course.next(); ; step = course.next()) {
        if (step.done) return step.value;
        const ms = Math.min(Math.ceil(step.value), MAX_TIMER_MS);
        let timer: NodeJS.Timeout | undefined;
        await new Promise<void>((wake) => {
          this.#wake = wake;
          // After the event loop was blocked, timers run before I/O: let a waiting reply in first.
          timer = setTimeout(() => setImmediate(wake), ms);
        });
        clearTimeout(timer);
      }
    } finally {
      unwatch?.();
    }
  }

  /** Runs a task until it succeeds, and throws if it fails for good or the call ends. */
  *run<T>(task: Task<T>): Course<T> {
    const result = yield* this.attempt(task, "patiently");
    if ("error" in result) throw result.error;
    return result.value;
  }

  /** Runs a task for as long as the rule for trying again allows. Throws only if the call ends. */
  *attempt<T>(
    task: Task<T>,
    manner: "patiently" | "quickly",
  ): Course<{ value: T } | { error: IdgenError }> {
    const quick = manner === "quickly";
    const history = { failures: 0, pauses: 0, quick, counterFailing: false };
    let stepsLeft = QUICK_STEPS;
    let stepEndMs = quick ? monotonicMs() + QUICK_STEP_MS : Infinity;
    while (stepsLeft > 0) {
      this.#throwIfEnded();
      let result: { value: T } | { error?: IdgenError } | undefined;
      const settle = (outcome: typeof result) => {
        result = outcome;
        this.#wake?.();
      };
      const abandon = task({
        resolve: (value) => settle({ value }),
        reject: (error) => settle({ error }),
      });
      try {
        while (!result && stepsLeft > 0) {
          yield* this.#waitUntil(stepEndMs);
          if (monotonicMs() < stepEndMs) continue;
          stepsLeft--;
          stepEndMs = monotonicMs() + QUICK_STEP_MS;
        }
      } finally {
        if (!result) abandon();
      }
      if (result && "value" in result) return result;
      if (!result?.error) continue;

      const { error } = result;
      if (error.retryable) this.failure = error;
      history.counterFailing = this.counterFailing();
      const pauseMs = afterFailure(error, history);
      if (pauseMs === "fail") return { error };
      history.failures++;
      if (pauseMs === 0) continue;
      history.pauses++;
      yield* this.pause(pauseMs);
    }
    const outlook = "so calls fail at once until it is back; see `idgen status`";
    const silence = `idgen at ${this.#path} has stopped answering, ${outlook}`;
    return { error: (history.failures > 0 && this.failure) || new TimeoutError(silence) };
  }

  pause(ms: number): Course<void> {
    return this.#waitUntil(monotonicMs() + ms);
  }

  *#waitUntil(timeMs: number): Course<void> {
    this.#throwIfEnded();
    yield Math.max(Math.min(timeMs, this.#deadlineMs) - monotonicMs(), 0);
  }

  #throwIfEnded(): void {
    if (this.#aborted) throw this.#aborted.reason;
    if (monotonicMs() < this.#deadlineMs) return;
    this.expired = true;
    const remedy = "see `idgen status`, or raise timeoutMs";
    const silence = `idgen at ${this.#path} did not answer within ${this.#timeoutMs} ms; ${remedy}`;
    throw this.failure ?? new TimeoutError(silence);
  }
}

/** Returns the time in IDGEN_TIMEOUT, or the error with which calls refuse a bad one. */
export function defaultTimeoutMs(): number | RangeError {
  const text = process.env.IDGEN_TIMEOUT || "5s";
  const [, amount, unit] = /^([0-9]+(?:\.[0-9]+)?)(ms|s)$/.exec(text) ?? [];
  const ms = Number(amount) * (unit === "s" ? 1000 : 1);
  if (ms >= 1 && ms <= 86_400_000) return ms;
  return new RangeError(
    `IDGEN_TIMEOUT must be from 1ms to 86400s, such as 250ms or 1.5s, not "${text}"`,
  );
}
