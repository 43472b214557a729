// A fake for tests, which needs no daemon.

import { inspect } from "node:util";
import * as check from "./arguments.js";
import { IdgenError } from "./errors.js";
import { FakeValues } from "./fake-values.js";
import { Layout } from "./layout.js";
import { fakes, type Source } from "./source.js";

/** What answers in place of the daemon. */
export interface Fake {
  readonly layout: Layout;
  /** Makes every call reject with this error at once, until `fail(null)`. */
  fail(error: IdgenError | null): void;
  /** Ends the fake. Clients go back to an earlier fake, or else to the daemon. */
  restore(): void;
}

/**
 * Answers the calls of every client in this thread from memory, until `restore()`.
 *
 * IDs rise and carry the present time. Every sequence and pool exists, and each sequence or scope
 * counts from 1. IDs and keys are unique only within this thread.
 */
export function fake(layout: Layout | string = "thread"): Fake {
  const chosen = layout instanceof Layout ? layout : new Layout(layout);
  const values = new FakeValues(chosen);
  let failure: IdgenError | null = null;

  async function repeat<T>(n: number, signal: AbortSignal | undefined, item: () => T) {
    await Promise.resolve(); // as with a daemon, a caller may still abort the call
    signal?.throwIfAborted();
    check.integer("n", n, 0, 2 ** 32 - 1);
    if (failure) throw failure;
    return Array.from({ length: n }, item);
  }

  const source: Source = {
    next: async (signal) => (await source.ids(1, undefined, signal))[0] as bigint,
    ids: (n, after, signal) => repeat(n, signal, () => values.idAfter(after)),
    items: async ({ op, n, body = Buffer.alloc(0), parse }, signal) =>
      (await repeat(n, signal, () => parse(values.reply(op, body), 1))).flat(),
  };
  fakes.push(source);

  return {
    layout: chosen,
    fail(error) {
      if (error !== null && !(error instanceof IdgenError)) {
        throw new TypeError(`give null or an error such as ConnectionError, not ${inspect(error)}`);
      }
      failure = error;
    },
    restore() {
      if (fakes.includes(source)) fakes.splice(fakes.indexOf(source), 1);
    },
  };
}
