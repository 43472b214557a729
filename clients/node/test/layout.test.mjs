import assert from "node:assert/strict";
import { test } from "node:test";
import { Layout } from "idgen";

test("the bounds of an ID's time hold it and no other time", () => {
  for (const layout of ["thread", "js53", "sonyflake", "discord"].map((name) => new Layout(name))) {
    for (let id = 1n << 30n; id < 1n << 52n; id += id / 13n) {
      const { time } = layout.decode(id);
      const { lowest, highest } = layout.bounds(time, time);
      assert.ok(lowest <= id && id <= highest);
      assert.equal(time - layout.decode(lowest - 1n).time, layout.tickMs);
      assert.equal(layout.decode(highest + 1n).time - time, layout.tickMs);
    }
  }
});

test("case and spaces do not matter", () => {
  assert.deepEqual(new Layout(" Snowflake\n"), new Layout("TIME:41, machine : 10, counter:12"));
});

test("mistakes are named", () => {
  const now = new Date("2026-03-01");
  for (const [message, mistake] of [
    [/RangeError.*use one of thread, snowflake/, () => new Layout("snowflak")],
    [/TypeError.*a layout is a string/, () => new Layout({ tickMs: 10 })],
    [/is not a field/, () => new Layout("time:41,counter:0")],
    [/first field must be time/, () => new Layout("counter:12,time:41")],
    [/appears twice/, () => new Layout("time:41,time:1")],
    [/65 bits/, () => new Layout("time:41,counter:24")],
    [/tickMs must be an integer from 1 to 1000/, () => new Layout("thread", { tickMs: 0.01 })],
    [/TypeError: epoch must be a Date/, () => new Layout("thread", { epoch: 1767225600 })],
    [/RangeError: to is an invalid Date/, () => new Layout().bounds(now, new Date("soon"))],
    [/TypeError: from must be a Date/, () => new Layout().bounds("2026-03-01", now)],
    [/may have been rounded/, () => new Layout().decode(2 ** 60)],
  ]) {
    assert.throws(mistake, message);
  }
});
