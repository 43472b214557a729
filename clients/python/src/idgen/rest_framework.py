"""Serializers for Django REST Framework that send IDs as strings, which JavaScript cannot round."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.core.exceptions import FieldDoesNotExist
from django.core.validators import MaxValueValidator
from django.db import models
from rest_framework import serializers

from . import django, next_id
from ._id_text import parse_id

__all__ = ["IdField", "ModelSerializer"]

if TYPE_CHECKING:  # Older releases of these classes take no type argument.
    _ModelSerializer = serializers.ModelSerializer[Any]
    _SlugRelatedField = serializers.SlugRelatedField[Any]
else:
    _ModelSerializer = serializers.ModelSerializer
    _SlugRelatedField = serializers.SlugRelatedField


class IdField(serializers.CharField):
    """An ID that goes out as a decimal string, and comes in as one or as an integer."""

    def to_internal_value(self, data: object) -> int:  # type: ignore[override]
        try:
            return parse_id(data)
        except ValueError as error:
            raise serializers.ValidationError(str(error), code="invalid") from None


class _RelatedByIdField(_SlugRelatedField):
    """A relation whose to_field is an ID other than the primary key."""

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(str(IdField().to_internal_value(data)))

    def to_representation(self, obj: Any) -> str:
        return str(super().to_representation(obj))


class ModelSerializer(_ModelSerializer):
    """A ModelSerializer that sends IDs, and relations to them, as strings.

    An ID is an `idgen.django.IdField`, or a field whose default is `idgen.next_id`.
    """

    def get_fields(self) -> dict[str, Any]:
        """Convert the relations and read-only values, whether they were generated or declared."""
        fields: dict[str, Any] = super().get_fields()
        for name, field in fields.items():
            if not _holds_ids(_follow(self.Meta.model, field.source or name)):
                continue
            relation = getattr(field, "child_relation", field)
            if isinstance(relation, serializers.PrimaryKeyRelatedField):
                relation.pk_field = relation.pk_field or IdField()
            elif type(field) is serializers.ReadOnlyField:
                fields[name] = IdField(**field._kwargs | {"read_only": True})  # type: ignore[attr-defined]
        return fields

    def build_standard_field(self, field_name: str, model_field: Any) -> tuple[Any, Any]:
        field_class, kwargs = super().build_standard_field(field_name, model_field)
        if not _is_id(model_field):
            return field_class, kwargs
        # IdField lacks these two options of an IntegerField, and refuses negative values anyway.
        kwargs.pop("min_value", None)
        highest = kwargs.pop("max_value", None)
        if highest is not None:
            kwargs["validators"] = [MaxValueValidator(highest), *kwargs.get("validators", [])]
        return IdField, kwargs

    def build_relational_field(self, field_name: str, relation_info: Any) -> tuple[Any, Any]:
        field_class, kwargs = super().build_relational_field(field_name, relation_info)
        if "slug_field" in kwargs and _is_id(relation_info.model_field.target_field):
            return _RelatedByIdField, kwargs
        return field_class, kwargs

    def build_nested_field(
        self, field_name: str, relation_info: Any, nested_depth: int
    ) -> tuple[Any, Any]:
        nested, kwargs = super().build_nested_field(field_name, relation_info, nested_depth)
        return type(nested.__name__, (ModelSerializer, nested), {}), kwargs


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


def _holds_ids(field: Any) -> bool:
    """Whether a field is an ID, or a relation to rows that an ID identifies."""
    if isinstance(field, models.ForeignKey):
        return _holds_ids(field.target_field)
    if field and field.related_model:
        return _holds_ids(field.related_model._meta.pk)
    return _is_id(field)


def _is_id(field: Any) -> bool:
    return isinstance(field, django.IdField) or getattr(field, "default", None) is next_id
