"""Fields for Django REST Framework that send IDs as strings, which JavaScript cannot round.

idgen.django loads this module, which makes every ModelSerializer use them for IDs and for relations
to IDs. An ID is an `idgen.django.IdField`, or a field whose default is `idgen.next_id`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.core.exceptions import FieldDoesNotExist
from django.core.validators import MaxValueValidator
from rest_framework import serializers
from rest_framework.serializers import ModelSerializer

from ._id_text import parse_id
from .django._field import holds_ids, is_id
from .public import PublicIdError, PublicIds

__all__ = ["IdField", "ModelSerializer", "PublicIdField"]

if TYPE_CHECKING:  # Older releases of this class take no type argument.
    _SlugRelatedField = serializers.SlugRelatedField[Any]
else:
    _SlugRelatedField = serializers.SlugRelatedField


class IdField(serializers.CharField):
    """An ID that goes out as a decimal string, and comes in as one or as an integer."""

    def to_internal_value(self, data: object) -> int:  # type: ignore[override]
        try:
            return parse_id(data)
        except ValueError as error:
            raise serializers.ValidationError(str(error), code="invalid") from None


class PublicIdField(serializers.CharField):
    """An ID that goes out as a public ID, and comes in only as one.

    In place of the prefix, you may give a codec with keys of its own. For a relation, make this
    field the `pk_field` of a PrimaryKeyRelatedField.
    """

    def __init__(self, prefix: str | PublicIds, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._codec = PublicIds(prefix) if isinstance(prefix, str) else prefix

    def to_internal_value(self, data: Any) -> int:  # type: ignore[override]
        try:
            return self._codec.decode(data)
        except PublicIdError:
            message = f"Not a valid {self._codec.prefix} ID."
            raise serializers.ValidationError(message, code="invalid") from None

    def to_representation(self, value: Any) -> str:
        return self._codec.encode(parse_id(value))


class _RelatedByIdField(_SlugRelatedField):
    """A relation whose to_field is an ID other than the primary key."""

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(str(IdField().to_internal_value(data)))

    def to_representation(self, obj: Any) -> str:
        return str(super().to_representation(obj))


def _get_fields(self: Any) -> dict[str, Any]:
    """Convert the relations and read-only values, whether they were generated or declared."""
    fields: dict[str, Any] = _usual["get_fields"](self)
    for name, field in fields.items():
        if not holds_ids(_follow(self.Meta.model, field.source or name)):
            continue
        relation = getattr(field, "child_relation", field)
        if isinstance(relation, serializers.PrimaryKeyRelatedField):
            relation.pk_field = relation.pk_field or IdField()
        elif type(field) is serializers.ReadOnlyField:
            fields[name] = IdField(**field._kwargs | {"read_only": True})  # type: ignore[attr-defined]
    return fields


def _build_standard_field(self: Any, field_name: str, model_field: Any) -> tuple[Any, Any]:
    field_class, kwargs = _usual["build_standard_field"](self, field_name, model_field)
    if not is_id(model_field) or not issubclass(field_class, serializers.IntegerField):
        return field_class, kwargs
    # IdField lacks these two options of an IntegerField, and refuses negative values anyway.
    kwargs.pop("min_value", None)
    highest = kwargs.pop("max_value", None)
    if highest is not None:
        kwargs["validators"] = [MaxValueValidator(highest), *kwargs.get("validators", [])]
    return IdField, kwargs


def _build_relational_field(self: Any, field_name: str, relation_info: Any) -> tuple[Any, Any]:
    field_class, kwargs = _usual["build_relational_field"](self, field_name, relation_info)
    if "slug_field" in kwargs and is_id(relation_info.model_field.target_field):
        return _RelatedByIdField, kwargs
    return field_class, kwargs


_usual = dict(vars(ModelSerializer))
ModelSerializer.get_fields = _get_fields  # type: ignore[method-assign]
ModelSerializer.build_standard_field = _build_standard_field  # type: ignore[method-assign]
ModelSerializer.build_relational_field = _build_relational_field  # type: ignore[method-assign]


def _follow(model: Any, source: str) -> Any:
    """Return the model field that a source such as "order.customer_id" names, or None."""
    field = None
    for name in source.split("."):
        if not model:
            return None
        field = _field_named(model, name)
        model = field and field.related_model
    return field


def _field_named(model: Any, name: str) -> Any:
    if name == "pk":
        return model._meta.pk
    try:
        return model._meta.get_field(name)
    except FieldDoesNotExist:
        reverse = {each.get_accessor_name(): each for each in model._meta.related_objects}
        return reverse.get(name)
