"""Makes the libraries that turn models into APIs and spreadsheets send IDs as text.

Each would treat an ID as any other bigint, and send a number that its reader rounds.
"""

from __future__ import annotations

from importlib import import_module
from typing import Annotated, Any, Optional, get_args

from .._id_text import refuse_rounded
from .._on_import import OnImport
from ._field import IdField, holds_ids


def adapt_libraries() -> None:
    """Adapt each library if the program imports it, whether before this call or after."""
    adapters: dict[str, Any] = {
        "graphene_django.converter": _adapt_graphene,
        "import_export.resources": _adapt_import_export,
        "ninja.orm.factory": _adapt_ninja,
        "rest_framework.serializers": lambda _: import_module("..rest_framework", __package__),
        "strawberry_django.fields.types": _adapt_strawberry,
    }
    OnImport(adapters).install()


def _adapt_graphene(converter: Any) -> None:
    converter.convert_django_field.register(IdField, converter.convert_field_to_id)


def _adapt_strawberry(types: Any) -> None:
    from strawberry import ID

    types.field_type_map.setdefault(IdField, ID)


def _adapt_ninja(factory: Any) -> None:
    # Ninja's register_field does not reach lists of related keys.
    from pydantic import BeforeValidator

    from ..pydantic import Id

    related_id = Annotated[Id, BeforeValidator(lambda row: getattr(row, "pk", row))]
    convert = factory.get_schema_field

    def get_schema_field(field: Any, *, depth: int = 0, **options: Any) -> tuple[Any, Any]:
        usual, info = convert(field, depth=depth, **options)
        if not holds_ids(field) or (field.is_relation and depth > 0):
            return usual, info
        ids: Any = list[related_id] if field.one_to_many or field.many_to_many else Id
        return Optional[ids] if type(None) in get_args(usual) else ids, info

    factory.get_schema_field = get_schema_field


def _adapt_import_export(resources: Any) -> None:
    convert = resources.ModelResource.field_from_django_field.__func__

    def field_from_django_field(
        cls: Any, field_name: str, django_field: Any, readonly: bool
    ) -> Any:
        column = convert(cls, field_name, django_field, readonly)
        if holds_ids(django_field):
            usual = type(column.widget)
            column.widget.__class__ = type(usual.__name__, (_TextCells, usual), {})
        return column

    resources.ModelResource.field_from_django_field = classmethod(field_from_django_field)


class _TextCells:
    """Mixes into a widget of django-import-export, which would make an int of any float."""

    def clean(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        refuse_rounded(value)
        return super().clean(value, *args, **kwargs)  # type: ignore[misc]

    def render(self, *args: Any, **kwargs: Any) -> Any:
        cell = super().render(*args, **kwargs)  # type: ignore[misc]
        return str(cell) if isinstance(cell, int) else cell
