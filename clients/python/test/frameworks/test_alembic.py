import io
import tempfile
import unittest
from contextlib import redirect_stdout
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Column, ForeignKey, MetaData, Table, create_engine, inspect

from idgen.sqlalchemy import IdType

ENV = """
from alembic import context

context.configure(**context.config.attributes["options"])
context.run_migrations()
"""


class AlembicTest(unittest.TestCase):
    def test_a_generated_migration_runs_and_leaves_nothing_to_do(self):
        metadata = MetaData()
        key, parent = Column("id", IdType, primary_key=True), Column("parent", ForeignKey("t.id"))
        Table("t", metadata, key, parent)
        engine = create_engine("sqlite://")
        self.addCleanup(engine.dispose)
        sink = io.StringIO()
        with tempfile.TemporaryDirectory() as folder, engine.begin() as db, redirect_stdout(sink):
            command.init(Config(f"{folder}/alembic.ini"), f"{folder}/migrations")
            Path(folder, "migrations/env.py").write_text(ENV)
            config = Config(f"{folder}/alembic.ini", stdout=sink)
            config.attributes["options"] = {"connection": db, "target_metadata": metadata}

            script = Path(command.revision(config, autogenerate=True).path).read_text()
            command.upgrade(config, "head")
            command.check(config)
            self.assertIn("sa.Column('id', idgen.sqlalchemy.IdType(), autoincrement=False", script)
            types = [str(column["type"]) for column in inspect(db).get_columns("t")]
            self.assertEqual(types, ["BIGINT", "BIGINT"])
