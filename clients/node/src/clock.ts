/** Monotonic milliseconds. Every call of next reads the clock, and this is the cheapest way. */
export function monotonicMs(): number {
  return uptime() * 1000;
}

const uptime = process.uptime.bind(process);
