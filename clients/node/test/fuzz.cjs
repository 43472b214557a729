// A Jazzer.js target for the parser of public IDs. `make fuzz` runs it.

const assert = require("node:assert/strict");
const { PublicIdError, PublicIds } = require("idgen");

const users = new PublicIds("user", ["5a".repeat(32)]);
const valid = users.encode(1n);

exports.fuzz = (bytes) => {
  const input = bytes.toString();
  // A fuzzer cannot find the form by itself, so the input also overwrites each end of a valid text.
  for (const text of [
    input,
    input + valid.slice(input.length),
    valid.slice(0, -input.length) + input,
  ]) {
    try {
      assert.equal(users.encode(users.decode(text)), text);
    } catch (error) {
      if (!(error instanceof PublicIdError)) throw error;
    }
  }
};
