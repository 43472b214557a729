import unittest

from sqlalchemy import Column, ForeignKey, Identity, MetaData, Table, create_engine, select
from sqlalchemy.dialects import mysql, postgresql
from sqlalchemy.schema import CreateTable

import idgen
from idgen.sqlalchemy import IdType
from idgen.testing import fake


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
        with fake():
            self.assertGreater(rows.c.id.default.arg(None), 1 << 40)

    def test_other_keys_are_left_alone(self):
        shared = table(Column("id", IdType, ForeignKey("parent.id"), primary_key=True))
        composite = table(*(Column(name, IdType, primary_key=True) for name in ["id", "other"]))
        own_default = table(Column("id", IdType, primary_key=True, default=5))
        self.assertIsNone(shared.c.id.default)
        self.assertIsNone(composite.c.id.default)
        self.assertEqual(own_default.c.id.default.arg, 5)
