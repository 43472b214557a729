"""Reads an order as JSON, stores it in the PostgreSQL database at DATABASE_URL, and prints it."""

import os
import sys

import psycopg
from psycopg.rows import class_row
from pydantic import BaseModel, Field

import idgen
from idgen.pydantic import Id


class Order(BaseModel):
    id: Id = Field(default_factory=idgen.next_id)
    customer_id: Id


def main() -> None:
    order = Order.model_validate_json(sys.argv[1])
    with psycopg.connect(os.environ["DATABASE_URL"], row_factory=class_row(Order)) as database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL)"
        )
        insert = "INSERT INTO orders VALUES (%(id)s, %(customer_id)s) RETURNING *"
        for stored in database.execute(insert, order.model_dump()):
            print(stored.model_dump_json())


if __name__ == "__main__":
    main()
