// The client keeps real time under Jest's fake timers, which replace Date, performance, hrtime,
// nextTick and queueMicrotask too. This needs a daemon, and no fake timer is ever advanced.

/* global jest, describe, beforeEach, test, expect */

const realNow = Date.now;
const missing = `${process.env.IDGEN_SOCKET}.missing`;

describe.each([
  ["in 1970", { now: 0 }],
  ["in 2040", { now: new Date("2040-01-01") }],
  ["of the legacy kind", { legacyFakeTimers: true }],
])("fake timers %s", (_, timers) => {
  describe.each(["before", "after"])("that start %s the client is loaded", (order) => {
    let idgen, fake;
    beforeEach(() => {
      jest.useRealTimers().resetModules();
      if (order === "before") jest.useFakeTimers(timers);
      idgen = require("idgen");
      ({ fake } = require("idgen/testing"));
      jest.useFakeTimers(timers);
    });

    test("IDs rise and carry the real time", async () => {
      const client = new idgen.Client();
      const startMs = realNow();
      const ids = [...(await client.take(2)), client.nextSync()];
      for (let i = 0; i < 2000; i++) ids.push(await client.next());
      expect(ids.filter((id, i) => id > (ids[i - 1] ?? 0n))).toHaveLength(2003);
      const { time } = await client.decode(ids[0]);
      expect(Math.abs(time - startMs)).toBeLessThan(60_000);
      const uuidMs = parseInt((await client.nextUuid7()).replace("-", "").slice(0, 12), 16);
      expect(uuidMs).toBeGreaterThanOrEqual(startMs);
      expect(uuidMs).toBeLessThanOrEqual(realNow());
      client.close();
    });

    test("calls reach their deadline", async () => {
      const client = new idgen.Client({ socket: missing, timeoutMs: 200 });
      await expect(client.next()).rejects.toMatchObject({ retryable: true });
      await expect(client.nextInSequence("a")).rejects.toMatchObject({ retryable: true });
      expect(() => client.nextSync()).toThrow(idgen.IdgenError);
    });

    test("the fake answers", async () => {
      fake();
      const client = new idgen.Client({ socket: missing });
      const first = client.nextSync();
      expect(first > 0n && (await client.next()) > first).toBe(true);
    });
  });
});
