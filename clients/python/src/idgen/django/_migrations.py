"""Gives each existing row an ID of its own, where a migration would give them all one default."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from django.db import migrations, models
from django.db.migrations.operations.base import Operation

from .. import next_id
from ._field import has_db_default, is_id

_ROWS_PER_UPDATE = 500


def fill_existing_rows(plan: Iterable[tuple[Any, bool]] = (), **_: Any) -> None:
    """Receive pre_migrate, and rewrite the operations that are about to run."""
    for migration, backwards in plan:
        if not backwards:
            migration.operations = [_with_ids(each) for each in migration.operations]


def _with_ids(operation: Any) -> Any:
    adds = type(operation) is migrations.AddField
    if not adds and type(operation) is not migrations.AlterField:
        return operation
    model, name, field = operation.model_name, operation.name, operation.field
    if not _needs_ids(field, adds):
        return operation

    steps = [_Fill(model, name), migrations.AlterField(model, name, field)]
    if adds:
        empty: Any = models.BigIntegerField(null=True, db_column=field.db_column)
        steps.insert(0, migrations.AddField(model, name, empty))
    return migrations.SeparateDatabaseAndState(steps, state_operations=[operation])


def _needs_ids(field: Any, adds: bool) -> bool:
    """Whether rows that have no value in this field are to get IDs."""
    if not is_id(field) or field.primary_key:
        return False
    if has_db_default(field):
        return False  # The database calls its default once for each row.
    if field.null:
        return adds and field.default is next_id
    return field.default in (None, next_id)


class _Fill(Operation):
    """Draws an ID for each row in which a field is NULL, in the order of their keys."""

    def __init__(self, model_name: str, name: str) -> None:
        self.model_name, self.name = model_name, name

    def state_forwards(self, app_label: str, state: Any) -> None:
        pass

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any
    ) -> None:
        connection = schema_editor.connection
        model = from_state.apps.get_model(app_label, self.model_name)
        if not self.allow_migrate_model(connection.alias, model):
            return
        if not model._meta.get_field(self.name).null:
            return
        table = model._base_manager.using(connection.alias)
        empty = table.filter(**{self.name: None}).order_by("pk").only(self.name)
        rows = list(empty[:_ROWS_PER_UPDATE])
        while rows:
            for row in rows:
                setattr(row, self.name, next_id())
            table.bulk_update(rows, [self.name])
            rows = list(empty.filter(pk__gt=rows[-1].pk)[:_ROWS_PER_UPDATE])
        if connection.vendor == "postgresql":
            # It refuses to alter a table while checks of foreign keys are deferred.
            connection.check_constraints()
