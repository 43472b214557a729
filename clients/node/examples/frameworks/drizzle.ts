// Inserts orders with Drizzle, and prints the keys that it reports.

import { drizzle } from "drizzle-orm/node-postgres";
import { bigint, pgTable, text } from "drizzle-orm/pg-core";
import { Client } from "idgen";

const ids = new Client();

const orders = pgTable("orders", {
  id: bigint({ mode: "bigint" })
    .primaryKey()
    .$defaultFn(() => ids.nextSync()),
  item: text().notNull(),
});

const db = drizzle(process.env.DATABASE_URL!);
await db.insert(orders).values({ item: "tea" });
await db.insert(orders).values([{ item: "cake" }, { id: 9007199254740993n, item: "old" }]);
await db.insert(orders).values({ item: "cup" });
for (const { id, item } of await db.select().from(orders).orderBy(orders.id)) {
  console.log(`${id} ${item}`);
}
await db.$client.end();
