// Calls the Django shop in clients/python/examples as a page in a browser would. It creates 50
// orders, and fetches each one by the ID in its reply.

import assert from "node:assert/strict";

const api = process.argv[2] ?? "http://127.0.0.1:8000";

async function call(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(api + path, { method, headers, body: JSON.stringify(body) });
  assert.ok(response.ok, `${method} ${path} gave ${response.status}`);
  return response.json();
}

const customer = await call("POST", "/customers/", { name: "Example Ltd" });
const orders = [];
for (let i = 0; i < 50; i++) {
  orders.push(await call("POST", "/orders/", { customer: customer.id, item: `item ${i}` }));
}

for (const [i, { id }] of orders.entries()) {
  const order = await call("GET", `/orders/${id}/`);
  assert.deepEqual(order, { id, customer: customer.id, item: `item ${i}` });
}
const { order_set } = await call("GET", `/customers/${customer.id}/`);
assert.deepEqual(new Set(order_set), new Set(orders.map(({ id }) => id)));
console.log(`fetched all ${orders.length} orders`);
