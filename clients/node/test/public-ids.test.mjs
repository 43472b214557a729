import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { inspect } from "node:util";
import * as idgen from "idgen";
import { PublicIdError, PublicIdKeyError, PublicIds } from "idgen";

const answers = JSON.parse(
  readFileSync(new URL("../../../protocol/public-ids.json", import.meta.url)),
);
const [OLD, NEW] = new Set(answers.map(({ key }) => key));
const users = new PublicIds("user", [OLD]);

/** IDs of every width, from a fixed seed. */
function* someIds(n) {
  for (let state = 1n; n-- > 0;) {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    yield state >> BigInt(n % 64);
  }
}

test("the known answers hold", () => {
  for (const { key, prefix, id, text } of answers) {
    const codec = new PublicIds(prefix, [key.toUpperCase()]);
    assert.equal(codec.encode(id), text);
    assert.equal(codec.decode(text), BigInt(id));
  }
});

test("decode inverts encode", () => {
  for (const id of someIds(1000)) assert.equal(users.decode(users.encode(id)), id);
});

test("no change of one character is accepted", () => {
  for (const id of someIds(3)) {
    const text = users.encode(id);
    for (let at = 0; at <= text.length; at++) {
      for (const other of ["", ..."0123456789abcdefghijklmnopqrstuvwxyzAZ_- \né"]) {
        for (const rest of [text.slice(at), text.slice(at + 1)]) {
          const changed = text.slice(0, at) + other + rest;
          if (changed !== text) assert.throws(() => users.decode(changed), PublicIdError);
        }
      }
    }
  }
});

test("each kind of bad text has its error", () => {
  const text = users.encode(1n);
  const order = new PublicIds("order", [OLD]).encode(1n);
  assert.throws(() => users.decode(order), idgen.WrongPrefixError);
  assert.throws(() => users.decode(order.replace("order", "user")), idgen.WrongTagError);
  for (const bad of ["", text.toUpperCase(), text.replace(/_./, "_8"), [text], undefined, 1n]) {
    assert.throws(() => users.decode(bad), idgen.MalformedPublicIdError);
  }
  assert.throws(() => users.encode(2 ** 60), TypeError);
  for (const id of [-1n, 2n ** 64n]) assert.throws(() => users.encode(id), RangeError);
});

test("IDGEN_PUBLIC_KEYS is read at first use; its first key encodes, and all decode", (t) => {
  t.after(() => delete process.env.IDGEN_PUBLIC_KEYS);
  delete process.env.IDGEN_PUBLIC_KEYS;
  const codec = new PublicIds("user");
  assert.throws(() => codec.decode("malformed"), PublicIdKeyError);
  process.env.IDGEN_PUBLIC_KEYS = ` ${NEW},\n${OLD}\n`;
  assert.equal(codec.encode(1n), "user_0q60e0nsa3sy4a71tc942h2h9w");
  assert.equal(codec.decode(users.encode(5n)), 5n);
  assert.throws(() => users.decode(codec.encode(5n)), idgen.WrongTagError);
});

test("a bad key is no PublicIdError, and no key is ever shown", () => {
  const secret = NEW.slice(1, -1);
  const hides = (value) => !/777664e8|77 66 4e/.test(inspect(value, { showHidden: true }));
  for (const keys of [[], NEW, null, [undefined], [secret], [OLD, `${secret}zz`]]) {
    assert.throws(
      () => new PublicIds("user", keys),
      (error) => error instanceof PublicIdKeyError && hides(error),
    );
  }
  for (const prefix of ["", "User", "_a", "a_", "a1", "a".repeat(64), NEW]) {
    assert.throws(
      () => new PublicIds(prefix, [NEW]),
      (error) => error instanceof RangeError && hides(error),
    );
  }
  assert.ok(!(new PublicIdKeyError() instanceof PublicIdError));
  assert.ok(hides(new PublicIds("user", [NEW])));
  assert.equal(JSON.stringify(users), '{"prefix":"user"}');
});
