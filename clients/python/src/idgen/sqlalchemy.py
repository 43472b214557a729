"""A column type for SQLAlchemy 2."""

from __future__ import annotations

import asyncio
from typing import Any

from sqlalchemy import BigInteger, ColumnDefault, Dialect, MetaData, Table, TypeDecorator, event
from sqlalchemy.exc import InvalidRequestError
from sqlalchemy.util import await_only

from . import next_id
from ._id_text import parse_id, refuse_rounded
from ._on_import import OnImport

__all__ = ["IdType"]


class IdType(TypeDecorator[int]):
    """A bigint that holds an ID, and also takes one as a decimal string.

    As a table's whole primary key it gets an ID at each insert, in place of auto-increment,
    unless it is a foreign key or has a default or a server default. Give any other column
    `default=idgen.next_id`.
    """

    impl = BigInteger
    cache_ok = True

    @property
    def python_type(self) -> type[int]:
        return int

    def process_bind_param(self, value: int | str | None, dialect: Dialect) -> int | None:
        refuse_rounded(value)
        return parse_id(value) if isinstance(value, str) else value


def _adapt_alembic(render: Any) -> None:
    """Have a generated migration import this module, which Alembic names but does not import."""
    write_type = render._repr_type

    def write_type_and_import(type_: Any, context: Any, *args: Any, **kwargs: Any) -> str:
        text: str = write_type(type_, context, *args, **kwargs)
        if f"{__name__}." in text:
            context.imports.add(f"import {__name__}")
        return text

    render._repr_type = write_type_and_import


OnImport({"alembic.autogenerate.render": _adapt_alembic}).install()


@event.listens_for(Table, "after_parent_attach")
def _set_defaults(table: Table, _metadata: MetaData) -> None:
    """Give a new table's IDs their default, which a type cannot do for itself."""
    for column in table.columns:
        if _is_drawn_key(column):
            column.default = ColumnDefault(_draw)
            if column.identity is None:
                column.autoincrement = False
        elif getattr(getattr(column.default, "arg", None), "__wrapped__", None) is next_id:
            column.default = ColumnDefault(_draw)


def _is_drawn_key(column: Any) -> bool:
    return (
        isinstance(column.type, IdType)
        and column.primary_key
        and len(column.table.primary_key) == 1
        and not column.foreign_keys
        and column.default is None
        and column.server_default is column.identity  # An identity serves older writers.
    )


def _draw(context: Any) -> int:
    """Return an ID for a row of the statement that is being executed."""
    if getattr(context, "compiled", None) is None:
        return next_id()  # There is no statement, as when a form library calls the default.
    if not hasattr(context, "_idgen_ids"):
        context._idgen_ids = []
        _check_statement(context)
    if not context.dialect.is_async:
        return next_id()

    # This runs on the event loop, which must not wait for the daemon. One hop serves all rows.
    ids: list[int] = context._idgen_ids
    if not ids:
        rows = context.compiled_parameters
        ids += reversed(await_only(asyncio.to_thread(lambda: [next_id() for _ in rows])))
    return ids.pop()


def _check_statement(context: Any) -> None:
    """Deal with the inserts in which a drawn ID would not be that of exactly one row."""
    compiled = context.compiled
    ctes = compiled.ctes or ()
    # A CTE and from_statement() each wrap their statement as `element`.
    parts = [getattr(each, "element", each) for each in (compiled.statement, *ctes)]
    # After the first row of values([...]), a stand-in takes the column's place.
    table = getattr(context.current_column, "original", context.current_column).table
    inserts = [each for each in parts if getattr(each, "is_insert", False)]
    inserts = [each for each in inserts if each.table.name == table.name]
    if any(each.select is not None for each in inserts):
        raise InvalidRequestError(
            f"INSERT ... SELECT would give every row the same {context.current_column}. Select the "
            "rows and pass them to insert(), or give the column a server_default such as "
            "func.idgen_next()"
        )
    if any(each._post_values_clause is not None or each._prefixes for each in inserts):
        _forget_key_after_execution(context, table)


def _forget_key_after_execution(context: Any, table: Table) -> None:
    """Keep a drawn key out of inserted_primary_key, since on a conflict it is in no row."""
    drawn = [
        each.key for each in context.compiled.insert_prefetch if each in set(table.primary_key)
    ]
    post_exec = context.post_exec

    def post_exec_and_forget() -> None:
        post_exec()
        for parameters in context.compiled_parameters:
            parameters.update(dict.fromkeys(drawn))

    context.post_exec = post_exec_and_forget
