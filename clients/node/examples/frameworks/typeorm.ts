// Inserts orders with TypeORM, and prints the keys that it reports.

import { Client } from "idgen";
import { Column, DataSource, Entity, EventSubscriber, PrimaryColumn } from "typeorm";
import type { EntitySubscriberInterface, InsertEvent } from "typeorm";

const ids = new Client();

@Entity("orders")
class Order {
  @PrimaryColumn("bigint") id!: string;

  @Column("text") item!: string;
}

@EventSubscriber()
class OrderIds implements EntitySubscriberInterface<Order> {
  listenTo = () => Order;
  beforeInsert({ entity }: InsertEvent<Order>) {
    entity.id ??= ids.nextSync().toString();
  }
}

const db = await new DataSource({
  type: "postgres",
  url: process.env.DATABASE_URL!,
  entities: [Order],
  subscribers: [OrderIds],
}).initialize();
const orders = db.getRepository(Order);
const tea = await orders.save(orders.create({ item: "tea" }));
await orders.save(tea); // which keeps its key
await orders.insert([{ item: "cake" }, { id: "9007199254740993", item: "old" }]);
await orders.save({ item: "cup" });
for (const { id, item } of await orders.find({ order: { id: "ASC" } })) {
  console.log(`${id} ${item}`);
}
await db.destroy();
