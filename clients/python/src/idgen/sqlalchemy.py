"""A column type for SQLAlchemy 2."""

from __future__ import annotations

from sqlalchemy import BigInteger, ColumnDefault, Dialect, MetaData, Table, TypeDecorator, event

from . import next_id
from ._id_text import parse_id

__all__ = ["IdType"]


class IdType(TypeDecorator[int]):
    """A bigint that holds an ID, and also takes one as a decimal string.

    As a table's whole primary key it gets an ID at each insert, in place of auto-increment,
    unless it is a foreign key or has a default. Give any other column `default=idgen.next_id`.
    """

    impl = BigInteger
    cache_ok = True

    @property
    def python_type(self) -> type[int]:
        return int

    def process_bind_param(self, value: int | str | None, dialect: Dialect) -> int | None:
        return parse_id(value) if isinstance(value, str) else value


@event.listens_for(Table, "after_parent_attach")
def _draw_primary_key(table: Table, _metadata: MetaData) -> None:
    """Give a new table's key its default, which a type cannot do for itself."""
    if len(table.primary_key.columns) != 1:
        return
    column = table.primary_key.columns[0]
    if isinstance(column.type, IdType) and not column.foreign_keys and column.default is None:
        column.default = ColumnDefault(next_id)
        if column.identity is None:
            column.autoincrement = False
