import { onAbort } from "./abort.js";
import { ConnectionError, IdgenError, TimeoutError } from "./errors.js";

const FIRST_PAUSE_MS = 1;
const MAX_PAUSE_MS = 100;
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

type Result<T> = { value: T } | { error?: IdgenError };

/** One call's time limit, abort signal and retries. Its timer is what keeps the process alive. */
export class Deadline {
  /** The latest failure that was worth a retry. */
  failure?: IdgenError;
  /** Whether the call ran out of time. */
  reached = false;
  readonly #path: string;
  readonly #timer: NodeJS.Timeout;
  readonly #unwatch?: () => void;
  #ended?: { reason: unknown };
  #interrupt?: () => void;
  #pauseMs = FIRST_PAUSE_MS;

  constructor(path: string, timeoutMs: number, signal?: AbortSignal) {
    this.#path = path;
    if (signal) {
      signal.throwIfAborted();
      this.#unwatch = onAbort(signal, () => {
        this.#end(signal.reason);
      });
    }
    const expire = () => {
      const remedy = "see `idgen status`, or raise timeoutMs";
      const message = `idgen at ${path} did not answer within ${timeoutMs} ms; ${remedy}`;
      this.reached = !this.#ended;
      this.#end(this.failure ?? new TimeoutError(message));
    };
    // After the event loop was blocked, timers run before I/O: let a waiting reply in first.
    this.#timer = setTimeout(() => setImmediate(expire), Math.min(timeoutMs, MAX_TIMER_MS));
  }

  /** Runs a task until it succeeds, fails for good, or the call ends. */
  async run<T>(task: Task<T>): Promise<T> {
    for (;;) {
      const result = await this.#attempt(task);
      if ("value" in result) return result.value;
      if (!result.error) continue;
      if (!result.error.retryable) throw result.error;
      const redialAtOnce = !this.failure && result.error instanceof ConnectionError;
      this.failure = result.error;
      if (redialAtOnce) continue;
      await this.sleep(this.#pauseMs);
      this.#pauseMs = Math.min(this.#pauseMs * 2, MAX_PAUSE_MS);
    }
  }

  /** Runs a task for a moment, and only up to the first failure that `run` would pause after. */
  async tryQuickly<T>(task: Task<T>): Promise<{ value: T } | { error: IdgenError }> {
    // A dial and a reply take several turns of the event loop. With one timer, a process whose
    // turns are long would never hear the daemon again, so the time is counted in steps.
    let stepsLeft = QUICK_STEPS;
    const timer = setInterval(() => {
      if (--stepsLeft === 0) this.#interrupt?.();
    }, QUICK_STEP_MS);
    let error: IdgenError | undefined;
    try {
      while (stepsLeft > 0) {
        const result = await this.#attempt(task);
        if ("value" in result) return result;
        if (!result.error) continue;
        if (error || !(result.error instanceof ConnectionError)) return { error: result.error };
        error = result.error;
      }
    } finally {
      clearInterval(timer);
    }
    const outlook = "so calls fail at once until it is back; see `idgen status`";
    error ??= new TimeoutError(`idgen at ${this.#path} has stopped answering, ${outlook}`);
    return { error };
  }

  async sleep(ms: number): Promise<void> {
    await this.#attempt<undefined>(({ resolve }) => {
      const timer = setTimeout(resolve, ms, undefined);
      return () => {
        clearTimeout(timer);
      };
    });
  }

  release(): void {
    clearTimeout(this.#timer);
    this.#unwatch?.();
  }

  #end(reason: unknown): void {
    this.#ended ??= { reason };
    this.#interrupt?.();
  }

  async #attempt<T>(task: Task<T>): Promise<Result<T>> {
    if (this.#ended) throw this.#ended.reason;
    let abandon: (() => void) | undefined;
    const result = await new Promise<Result<T> | undefined>((settle) => {
      this.#interrupt = () => {
        settle(undefined);
      };
      abandon = task({
        resolve: (value) => {
          settle({ value });
        },
        reject: (error) => {
          settle({ error });
        },
      });
    });
    // This is not done in the interrupt, which runs on the stack of whoever aborts the call.
    if (!result) abandon?.();
    return result ?? {};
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
