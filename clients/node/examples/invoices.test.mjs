// Tests code that draws from idgen, with no daemon. Run it with `node --test`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, Layout } from "idgen";
import { fake } from "idgen/testing";

const client = new Client();

test("invoices are numbered from 1", async (t) => {
  const daemon = fake();
  t.after(() => daemon.restore());
  assert.equal(await client.nextInSequence("invoices"), 1n);
});

test("a new ID lies within the last hour", async (t) => {
  const daemon = fake();
  t.after(() => daemon.restore());
  const id = await client.next();

  const layout = new Layout("thread");
  const { time } = layout.decode(id);
  const { lowest, highest } = layout.bounds(new Date(Date.now() - 3_600_000), new Date());

  assert.ok(time <= new Date());
  assert.ok(lowest <= id && id <= highest);
});
