import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { askRequest, laneId, parseGrant, returnRequest } from "../dist/core/grant.js";

const vectors = JSON.parse(
  readFileSync(new URL("../../../protocol/vectors.json", import.meta.url)),
);
const bytes = (hex) => Buffer.from(hex.replaceAll(" ", ""), "hex");

test("lane requests match the vectors", () => {
  const [ask, giveBack] = vectors.lane_requests;
  assert.deepEqual(askRequest(ask.now_ms, ask.age_ms), bytes(ask.request));
  assert.deepEqual(returnRequest(BigInt(giveBack.last)), bytes(giveBack.request));
});

for (const { name, reply, values, look_back = [] } of vectors.lanes) {
  test(`the arithmetic matches the vectors: ${name}`, () => {
    const grant = parseGrant(bytes(reply));
    for (const value of [...values, ...look_back]) {
      const id = laneId(grant, value.now_ms, BigInt(value.last), value.back_ms);
      assert.equal(id?.toString() ?? null, value.id, value.name);
    }
  });
}

test("a bad reply is no lane", () => {
  for (const { name, reply } of vectors.bad_lanes) {
    assert.equal(parseGrant(bytes(reply)), undefined, name);
  }
});
