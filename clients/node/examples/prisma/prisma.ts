// Inserts orders with Prisma, and prints the keys that it reports.

import { PrismaPg } from "@prisma/adapter-pg";
import { Client } from "idgen";
import { PrismaClient } from "./generated/client.js";

const ids = new Client();

const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
const prisma = new PrismaClient({ adapter });

await prisma.order.create({ data: { id: ids.nextSync(), item: "tea" } });

await prisma.order.createMany({
  data: ["cake", "cup"].map((item) => ({ id: ids.nextSync(), item })),
});
await prisma.order.create({ data: { id: 9007199254740993n, item: "old" } });
for (const { id, item } of await prisma.order.findMany({ orderBy: { id: "asc" } })) {
  console.log(`${id} ${item}`);
}
await prisma.$disconnect();
