"""Runs makemigrations and migrate in a project of its own, since settings last for a process."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from django_site import database

MANAGE = """
import sys
from django.conf import settings
from django.core.management import execute_from_command_line
from idgen.testing import fake

settings.configure(
    DATABASES={{"default": {database!r}}},
    DEFAULT_AUTO_FIELD="idgen.django.IdField",
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth", "shop"],
)
with fake():
    execute_from_command_line(["manage", "makemigrations", "shop", "--noinput", "-v0"])
    execute_from_command_line(["manage", "migrate", "-v0"])
    execute_from_command_line(["manage", "makemigrations", "--check", "-v0"])
    execute_from_command_line(["manage", "shell", "-v0", "-c", sys.argv[1]])
"""

MODELS = """
import idgen
from django.db import models
from idgen.django import IdField

class Item(models.Model):
    parent = models.ForeignKey("self", models.CASCADE, null=True)
    similar = models.ManyToManyField("self")
"""

INSERT = """
from django.contrib.auth.models import Group, User
User.objects.create().groups.add(Group.objects.create())
from shop.models import Item
first = Item.objects.create()
first.similar.add(Item.objects.create())
Item.objects.bulk_create(Item(parent=first) for _ in range(501))
Item.objects.update(required=None)
print(User.groups.through.objects.count(), first.similar.count())
"""

NEW_FIELDS = """
    required = IdField(primary_key=False)
    plain = IdField(primary_key=False, unique=True, db_column="other name")
    with_default = IdField(primary_key=False, default=idgen.next_id, db_index=True)
    bigint = models.BigIntegerField(default=idgen.next_id, null=True)
    bigint2 = models.BigIntegerField(default=idgen.next_id, null=True)
    optional = IdField(primary_key=False, null=True)
    from_database = IdField(primary_key=False, db_default=7)
"""

DUMP = """
import json
from django.db.migrations.recorder import MigrationRecorder
from shop.models import Item
records = MigrationRecorder.Migration.objects.latest("id").id
print(json.dumps([records, list(Item.objects.order_by("id").values())]))
"""


class MigrationsTest(unittest.TestCase):
    def migrate_and_run(self, fields, script):
        (self.project / "shop/models.py").write_text(MODELS + fields)
        line = [sys.executable, self.project / "manage.py", script]
        return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.project = Path(folder.name)
        settings = database()
        if "sqlite" in settings["ENGINE"]:
            settings["NAME"] = str(self.project / "db")
        (self.project / "manage.py").write_text(MANAGE.format(database=settings))
        (self.project / "shop").mkdir()

    def test_the_default_key_is_an_id_and_new_fields_get_one_in_each_row(self):
        links = self.migrate_and_run("    required = IdField(primary_key=False, null=True)", INSERT)
        self.assertEqual(links.split(), ["1", "1"])

        records, rows = json.loads(self.migrate_and_run(NEW_FIELDS, DUMP))
        self.assertLess(records, 100)
        columns = ["id", "required", "plain", "with_default", "bigint", "bigint2"]
        for name in columns:
            ids = [row[name] for row in rows]
            self.assertEqual(ids, sorted(set(ids)), name)
            self.assertGreater(ids[0], 1 << 53, name)
        self.assertEqual(len({row[name] for row in rows for name in columns}), 503 * len(columns))
        self.assertEqual({(row["optional"], row["from_database"]) for row in rows}, {(None, 7)})
