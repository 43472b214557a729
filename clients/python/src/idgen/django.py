"""A model field for Django 4.2 or later."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.db import models

from . import next_id

__all__ = ["IdField"]

if TYPE_CHECKING:  # Only the stubs' class is generic.
    _BigIntegerField = models.BigIntegerField[Any, int]
else:
    _BigIntegerField = models.BigIntegerField


def _not_drawn_yet() -> None:
    """Stand as a key's default. Without any, Django tries an UPDATE before each INSERT."""


class IdField(_BigIntegerField):
    """A bigint that gets an ID when its row is inserted, unless it has a value by then.

    It is the primary key, unless `primary_key=False`. Until the insert it is None, so only
    saving needs the daemon.
    """

    description = "An ID from idgen"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("primary_key", True)
        kwargs.setdefault("editable", False)
        kwargs["blank"] = True  # so that full_clean passes before the ID is drawn
        if kwargs["primary_key"]:
            kwargs.setdefault("default", _not_drawn_yet)
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        name, path, args, kwargs = super().deconstruct()
        kwargs.update(primary_key=self.primary_key, editable=self.editable)
        del kwargs["blank"]
        if self.default is _not_drawn_yet:
            del kwargs["default"]
        return name, path, args, kwargs

    def get_pk_value_on_save(self, instance: models.Model) -> int:
        return next_id()

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        if add and getattr(model_instance, self.attname) is None:
            setattr(model_instance, self.attname, next_id())
        return super().pre_save(model_instance, add)
