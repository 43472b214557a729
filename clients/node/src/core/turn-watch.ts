import type { Task } from "./call.js";
import { setImmediate } from "./clock.js";

const LONGEST_TURN_MS = 10;
const UNWATCHED_CALLS = 4;

/**
 * Notices when calls keep the event loop from turning. Awaiting an ID that needs no round trip runs
 * only microtasks, so a loop of such calls would starve timers, I/O and the lane's renewal.
 *
 * A call leaves a callback for the next turn, and later calls see whether it has run. That costs a
 * rare call more than its ID does, so while the loop turns by itself, most calls leave none.
 */
export class TurnWatch {
  #sinceMs?: number; // set until the callback has run
  #unwatched = 0;
  readonly #waiters = new Set<() => void>(); // calls that were made together go on together

  /** Tells whether a call must wait for a turn. */
  isOverdue(nowMs: number): boolean {
    return this.#sinceMs !== undefined && nowMs - this.#sinceMs > LONGEST_TURN_MS;
  }

  /** Takes note of a call that got its ID at once. */
  note(nowMs: number): void {
    if (this.#sinceMs !== undefined) return;
    if (this.#unwatched > 0) {
      this.#unwatched--;
      return;
    }
    setImmediate(() => {
      this.#sinceMs = undefined;
    });
    this.#sinceMs = nowMs;
    this.#unwatched = UNWATCHED_CALLS;
  }

  /** Waits for a turn. The very next call is watched, since it is likely part of the same loop. */
  readonly wait: Task<void> = ({ resolve }) => {
    this.#unwatched = 0;
    if (this.#waiters.size === 0) {
      setImmediate(() => {
        for (const waiter of this.#waiters) waiter();
        this.#waiters.clear();
      });
    }
    this.#waiters.add(resolve);
    return () => this.#waiters.delete(resolve);
  };
}
