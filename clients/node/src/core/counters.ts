import type { Call, Course, Task } from "./call.js";
import { dialSocket } from "./connection.js";
import { DaemonError } from "./errors.js";
import type { Line } from "./session.js";

const MAX_LINES = 16;
const MAX_MARKS = 1024;

/** Keeps the calls for one sequence or pool from waiting behind those for another. */
export class Counters {
  readonly lines = Array.from({ length: MAX_LINES }, () => ({ dial: dialSocket, users: 0 }));
  readonly #inUse = new Map<string, { line: Line & { users: number }; calls: number }>();
  readonly #failing = new Set<string>();

  /** Follows a call's course on the line of its counter, and marks that if it waits out STORE. */
  *use<T>(counter: string, call: Call, course: (line: Line) => Course<T>): Course<T> {
    const use = this.#inUse.get(counter) ?? {
      line: this.lines.reduce((best, line) => (line.users < best.users ? line : best)),
      calls: 0,
    };
    this.#inUse.set(counter, use);
    use.calls++;
    use.line.users++;
    call.counterFailing = () => this.#failing.has(counter);
    try {
      return yield* course(use.line);
    } finally {
      use.line.users--;
      if (--use.calls === 0) this.#inUse.delete(counter);
      if (call.expired && call.failure?.code === "STORE") {
        if (this.#failing.size === MAX_MARKS) this.#failing.clear();
        this.#failing.add(counter);
      }
    }
  }

  /** Wraps a request for a counter, so that any reply but STORE removes its mark. */
  watch<T>(counter: string, request: Task<T>): Task<T> {
    return ({ resolve, reject }) =>
      request({
        resolve: (value) => {
          this.#failing.delete(counter);
          resolve(value);
        },
        reject: (error) => {
          if (error instanceof DaemonError && error.code !== "STORE") this.#failing.delete(counter);
          reject(error);
        },
      });
  }
}
