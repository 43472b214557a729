// The real clocks and timers. Test frameworks replace the global ones, along with nextTick and
// queueMicrotask, but the daemon still answers in real time. So the core uses no others.

import * as timers from "node:timers";
import { runInNewContext } from "node:vm";

export const { setTimeout, clearTimeout, setImmediate, clearImmediate } = timers;

/** Unix milliseconds, from a context whose Date nobody can have replaced. */
export const wallMs = runInNewContext("Date.now") as () => number;

const uptime = process.uptime.bind(process);

/** Monotonic milliseconds. Every call of next reads the clock, and this is the cheapest way. */
export function monotonicMs(): number {
  return uptime() * 1000;
}
