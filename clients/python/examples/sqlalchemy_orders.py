"""Stores orders in the PostgreSQL database at DATABASE_URL, and finds them again."""

import os
from datetime import datetime, timedelta, timezone

from sqlalchemy import ForeignKey, create_engine, func, insert, make_url, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

import idgen
from idgen.sqlalchemy import IdType


class Base(DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customers"
    id: Mapped[int] = mapped_column(IdType, primary_key=True)
    name: Mapped[str]


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(IdType, primary_key=True)
    customer_id: Mapped[int] = mapped_column(ForeignKey("customers.id"))
    customer: Mapped[Customer] = relationship()
    item: Mapped[str]


def count_recent_orders(session: Session) -> int:
    now = datetime.now(timezone.utc)
    lowest, highest = idgen.Layout("thread").bounds(now - timedelta(hours=1), now)
    query = select(func.count()).where(Order.id.between(lowest, highest))
    return session.scalars(query).one()


def main() -> None:
    url = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+psycopg")
    engine = create_engine(url)
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        order = Order(customer=Customer(name="Example Ltd"), item="tea")
        session.add(order)
        session.flush()
        session.execute(insert(Order), [{"customer_id": order.customer_id, "item": "cup"}] * 49)
        session.commit()

        id_from_a_url = str(order.id)
        print(session.get_one(Order, id_from_a_url).item)
        print(count_recent_orders(session), "orders in the last hour")
    engine.dispose()


if __name__ == "__main__":
    main()
