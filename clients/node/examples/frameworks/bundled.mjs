// A program to bundle. It prints two IDs from the daemon, then a sequence's first value from a fake.

import { Client } from "idgen";
import { fake } from "idgen/testing";

const ids = new Client();
console.log(`${ids.nextSync()}`);
ids.next().then(async (id) => {
  console.log(`${id}`);
  fake();
  console.log(`${await ids.nextInSequence("invoices")}`);
});
