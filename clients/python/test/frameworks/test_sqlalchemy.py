"""Tests of idgen.sqlalchemy. They use PostgreSQL if DATABASE_URL names it."""

import asyncio
import os
import pickle
import socket
import tempfile
import unittest

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    MetaData,
    Table,
    Text,
    column,
    create_engine,
    insert,
    select,
    values,
)
from sqlalchemy.dialects import mysql, postgresql, sqlite
from sqlalchemy.exc import StatementError
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from sqlalchemy.schema import CreateTable

import idgen
from idgen.sqlalchemy import IdType
from idgen.testing import fake

URL = os.environ.get("DATABASE_URL", "sqlite://").replace("postgresql:", "postgresql+psycopg:")
ON_POSTGRES = URL.startswith("postgresql")


class Base(DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "items"
    id: Mapped[int] = mapped_column(IdType, primary_key=True)
    code: Mapped[int] = mapped_column(BigInteger, default=idgen.next_id)
    name: Mapped[str] = mapped_column(Text, unique=True)


class Note(Base):
    __tablename__ = "notes"
    id: Mapped[int] = mapped_column(IdType, primary_key=True, server_default="7")
    name: Mapped[str]


def table(*columns):
    return Table("t", MetaData(), *columns)


def create_statement(table, dialect):
    return str(CreateTable(table).compile(dialect=dialect.dialect()))


class IdTypeTest(unittest.TestCase):
    def test_a_key_is_drawn_unless_it_is_given(self):
        original = table(Column("id", IdType, primary_key=True), Column("other", IdType))
        for rows in [original, original.to_metadata(MetaData())]:
            engine = create_engine("sqlite://")
            self.addCleanup(engine.dispose)
            with fake(), engine.begin() as connection:
                rows.create(connection)
                before = idgen.next_id()
                (drawn,) = connection.execute(rows.insert()).inserted_primary_key
                connection.execute(rows.insert(), {"id": "7", "other": 8})
                self.assertGreater(drawn, before)
                stored = connection.execute(select(rows).order_by(rows.c.id)).all()
                self.assertEqual(stored, [(7, 8), (drawn, None)])

    def test_the_database_does_not_count(self):
        rows = table(Column("id", IdType, primary_key=True))
        for dialect in [postgresql, mysql]:
            self.assertIn("id BIGINT NOT NULL,", create_statement(rows, dialect))

    def test_a_key_may_keep_its_identity_for_older_writers(self):
        rows = table(Column("id", IdType, Identity(), primary_key=True))
        self.assertIn("AS IDENTITY", create_statement(rows, postgresql))
        self.assertIsNotNone(rows.c.id.default)

    def test_other_keys_are_left_alone(self):
        shared = table(Column("id", IdType, ForeignKey("parent.id"), primary_key=True))
        composite = table(*(Column(name, IdType, primary_key=True) for name in ["id", "other"]))
        own_default = table(Column("id", IdType, primary_key=True, default=5))
        self.assertIsNone(shared.c.id.default)
        self.assertIsNone(composite.c.id.default)
        self.assertEqual(own_default.c.id.default.arg, 5)

    def test_a_form_library_can_call_a_default_outside_a_statement(self):
        # WTForms-SQLAlchemy and the admin sites pass None, and SQLAlchemy-Utils passes the row.
        with fake():
            for default in Item.id.default, Item.code.default:
                self.assertLess(default.arg(None), default.arg(Item()))

    def test_a_table_can_be_pickled(self):
        copy = pickle.loads(pickle.dumps(table(Column("id", IdType, primary_key=True))))
        self.assertIs(type(copy.c.id.type), IdType)


class StatementTest(unittest.TestCase):
    def run(self, result=None):
        engine = create_engine(URL)
        with fake() as self.daemon, Session(engine) as self.session:  # which rolls back
            Base.metadata.create_all(self.session.connection())
            super().run(result)
        engine.dispose()

    def ids(self):
        return [id for row in self.session.execute(select(Item.id, Item.code)) for id in row]

    def test_each_row_of_a_bulk_insert_gets_its_own_ids(self):
        self.session.execute(insert(Item), [{"name": "a"}, {"name": "b"}])
        self.session.execute(insert(Item).values([{"name": "c"}, {"name": "d"}]))
        self.session.add_all([Item(name="e"), Item(name="f")])
        self.assertEqual(len(set(self.ids())), 12)

    def test_the_first_row_may_bring_its_own_ids(self):
        rows = [{"id": 1, "code": 2, "name": "a"}, {"name": "b"}, {"name": "c"}]
        self.session.execute(insert(Item).values(rows))
        self.assertEqual(len(set(self.ids())), 6)

    def test_an_insert_may_be_wrapped_or_read_from_a_cte(self):
        names = values(column("name", Text)).data([("a",)]).cte("names")
        self.session.execute(insert(Item).values(name=select(names).scalar_subquery()))
        wrapped = select(Item).from_statement(insert(Item).values(name="b").returning(Item))
        self.assertIn(self.session.scalar(wrapped).id, self.ids())
        self.assertEqual(len(set(self.ids())), 4)

    def test_an_insert_from_a_select_is_refused_unless_it_has_the_ids(self):
        self.session.execute(insert(Item), [{"name": "a"}, {"name": "b"}])
        columns = {"name": Item.name + "2", "id": Item.id - (1 << 40), "code": Item.code}

        def copy(*names):
            return insert(Item).from_select(names, select(*(columns[name] for name in names)))

        in_a_cte = select(copy("name").returning(Item.id).cte())
        wrapped = select(Item).from_statement(copy("name").returning(Item))
        partial = [copy("name"), copy("name", "id"), copy("name", "code")]
        for statement in [*partial, in_a_cte, wrapped]:
            with self.assertRaisesRegex(StatementError, "every row the same items.*server_default"):
                self.session.execute(statement)
        self.session.execute(copy(*columns))
        self.assertEqual(len(set(self.ids())), 6)

    def test_an_upsert_reports_no_key_but_that_of_its_row(self):
        (id,) = self.session.execute(insert(Item).values(name="a")).inserted_primary_key
        again = (postgresql if ON_POSTGRES else sqlite).insert(Item).values(name="a")
        update = again.on_conflict_do_update(index_elements=["name"], set_={"name": "a"})
        upserts = [update, update.return_defaults(), again.on_conflict_do_nothing()]
        for statement in upserts if ON_POSTGRES else [*upserts, again.prefix_with("OR IGNORE")]:
            self.assertEqual(self.session.execute(statement).inserted_primary_key, (None,))
        self.assertEqual(self.session.scalar(update.returning(Item.id)), id)
        self.assertEqual(self.session.scalars(select(Item.id)).all(), [id])

    def test_a_server_default_supplies_the_id(self):
        self.session.add(Item(name="a"))
        self.session.flush()
        self.daemon.fail(idgen.ConnectError("down"))
        note = Note(name="b")
        self.session.add(note)
        self.session.flush()
        self.assertEqual(note.id, 7)
        self.session.delete(note)
        self.session.flush()
        self.session.execute(insert(Note).from_select(["name"], select(Item.name)))
        self.assertEqual(self.session.execute(select(Note.id, Note.name)).all(), [(7, "a")])

    def test_a_rounded_id_reaches_no_row(self):
        id = 259_600_000_000_000_000
        self.session.add(Item(id=id, name="kept"))
        for use in [
            lambda id: self.session.get(Item, id),
            lambda id: self.session.execute(select(Item).where(Item.id.in_([id]))),
            lambda id: self.session.execute(insert(Item).values(id=id, name="b")),
        ]:
            with self.assertRaisesRegex(StatementError, "may have been rounded"):
                use(float(id + 1))


@unittest.skipUnless(ON_POSTGRES, "needs DATABASE_URL")
class AsyncSessionTest(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        engine = create_async_engine(URL)
        self.addAsyncCleanup(engine.dispose)
        self.session = AsyncSession(engine)
        self.addAsyncCleanup(self.session.close)
        await (await self.session.connection()).run_sync(Base.metadata.create_all)

    async def test_ids_rise_in_the_order_of_the_rows(self):
        items = [Item(name=str(i)) for i in range(5)]
        with fake():
            self.session.add_all(items)
            await self.session.flush()
        ids = [id for item in items for id in (item.id, item.code)]
        self.assertEqual(ids, sorted(set(ids)))

    async def test_the_loop_runs_while_the_daemon_is_silent(self):
        loop, loop_ran = asyncio.get_running_loop(), asyncio.Event()
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as silent:
            silent.bind(f"{folder}/socket")
            silent.listen()
            idgen.configure(f"{folder}/socket", timeout=0.5)
            self.addCleanup(idgen.configure)
            loop.add_reader(silent, loop_ran.set)  # once the client has connected
            with self.assertRaises(idgen.DeadlineError):
                await self.session.execute(insert(Item).values(name="b"))
            loop.remove_reader(silent)
        self.assertTrue(loop_ran.is_set())
