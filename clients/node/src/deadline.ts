import { onAbort } from "./abort.js";
import { ConnectionError, IdgenError, TimeoutError } from "./errors.js";

const FIRST_PAUSE_MS = 1;
const MAX_PAUSE_MS = 100;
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
  readonly #timer: NodeJS.Timeout;
  readonly #unwatch?: () => void;
  #ended?: { reason: unknown };
  #interrupt?: () => void;
  #failure?: IdgenError;
  #pauseMs = FIRST_PAUSE_MS;

  constructor(path: string, timeoutMs: number, signal?: AbortSignal) {
    if (signal) {
      signal.throwIfAborted();
      this.#unwatch = onAbort(signal, () => {
        this.#end(signal.reason);
      });
    }
    const expire = () => {
      const remedy = "see `idgen status`, or raise timeoutMs";
      const message = `idgen at ${path} did not answer within ${timeoutMs} ms; ${remedy}`;
      this.#end(this.#failure ?? new TimeoutError(message));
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
      const redialAtOnce = !this.#failure && result.error instanceof ConnectionError;
      this.#failure = result.error;
      if (!redialAtOnce) await this.#pause();
    }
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

  async #pause(): Promise<void> {
    await this.#attempt<undefined>(({ resolve }) => {
      const timer = setTimeout(resolve, this.#pauseMs, undefined);
      return () => {
        clearTimeout(timer);
      };
    });
    this.#pauseMs = Math.min(this.#pauseMs * 2, MAX_PAUSE_MS);
  }
}
