"""Reads an order as JSON, stores it in the PostgreSQL database at DATABASE_URL, and prints it.

The customer is named by a public ID, for which IDGEN_PUBLIC_KEYS must be set.
"""

import json
import os
import sys
from typing import Annotated

import psycopg
from pydantic import BaseModel

import idgen
from idgen.pydantic import Id, PublicId


class Order(BaseModel):
    id: Id
    customer_id: Annotated[int, PublicId("customer")]


def main() -> None:
    order = Order.model_validate({**json.loads(sys.argv[1]), "id": idgen.next_id()})
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL)"
        )
        database.execute("INSERT INTO orders VALUES (%(id)s, %(customer_id)s)", order.model_dump())
    print(order.model_dump_json())


if __name__ == "__main__":
    main()
