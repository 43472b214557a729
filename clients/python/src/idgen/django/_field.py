"""The model field."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.db import connections, models, router
from django.db.models.signals import class_prepared, pre_save
from django.dispatch import receiver

from .. import next_id
from .._id_text import refuse_rounded

if TYPE_CHECKING:  # Only the stubs' class is generic.
    _BigIntegerField = models.BigIntegerField[Any, int]
else:
    _BigIntegerField = models.BigIntegerField


class IdField(_BigIntegerField):
    """A bigint that gets an ID when its row is inserted, unless it has a value by then.

    It is the primary key, unless `primary_key=False`. Until the insert it is None, so only
    saving needs the daemon. With a `db_default`, the database supplies the ID.
    """

    description = "An ID from idgen"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("primary_key", True)
        kwargs.setdefault("editable", False)
        kwargs["blank"] = True  # so that full_clean passes before the ID is drawn
        if not kwargs["primary_key"] and "db_default" not in kwargs:
            # Otherwise makemigrations asks for one value to put in all existing rows.
            kwargs.setdefault("default", None)
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        name, path, args, kwargs = super().deconstruct()
        kwargs.update(primary_key=self.primary_key, editable=self.editable)
        del kwargs["blank"]
        if self.default is None:
            del kwargs["default"]
        return name, path.replace(__name__, "idgen.django"), args, kwargs

    def contribute_to_class(self, cls: Any, name: str, private_only: bool = False) -> None:
        # DEFAULT_AUTO_FIELD also reaches Django's own tables: those of many-to-many links, and
        # the record of migrations. No migration changes their keys, and apps such as auth insert
        # links without one, so the database has to go on counting there.
        if self.auto_created and (
            cls._meta.auto_created or cls._meta.db_table == "django_migrations"
        ):
            counted: Any = models.BigAutoField("ID", primary_key=True, auto_created=True)
            counted.contribute_to_class(cls, name)
        else:
            super().contribute_to_class(cls, name, private_only)

    @property
    def db_returning(self) -> bool:
        """Have the database say which ID the row has, which an upsert may have left as it was."""
        features = connections[router.db_for_write(self.model)].features
        return features.can_return_columns_from_insert

    def get_default(self) -> Any:
        # With a db_default as its value, bulk_create would not read the key back.
        return super().get_default() if self.has_default() else None

    def new_value(self) -> Any:
        """Return an ID, or the expression that asks the database for one."""
        return super().get_default() if has_db_default(self) else next_id()

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        value = super().pre_save(model_instance, add)
        if value is None and not add and (not self.null or self.attname in _unread(model_instance)):
            return models.F(self.attname)  # The object does not know its row's ID, which stays.
        drawn_for = None
        if add and value is None:
            value = self.new_value()
            if isinstance(value, int):
                setattr(model_instance, self.attname, value)
                drawn_for = model_instance
        return _InsertedId(value, self, drawn_for) if add and isinstance(value, int) else value

    def to_python(self, value: Any) -> Any:
        try:
            refuse_rounded(value)
        except ValueError as error:
            raise ValidationError(str(error), code="invalid") from None
        return super().to_python(value)

    def get_prep_value(self, value: Any) -> Any:
        refuse_rounded(value)
        return super().get_prep_value(value)


def _unread(instance: models.Model) -> tuple[str, ...]:
    """Return the fields that an insert with conflicts has set to None, unlike the row's columns."""
    return getattr(instance._state, "unread_ids", ())


class _InsertedId(int):
    """An ID on its way into an INSERT. Django shows that statement to values, but not to fields."""

    field: IdField
    drawn_for: models.Model | None

    def __new__(cls, id: int, field: IdField, drawn_for: models.Model | None) -> _InsertedId:
        self = super().__new__(cls, id)
        self.field, self.drawn_for = field, drawn_for
        return self

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[int]]:
        if self.drawn_for is not None and getattr(compiler.query, "on_conflict", None):
            # The ID may end up in no row. Django sets the row's own if the database returns it.
            setattr(self.drawn_for, self.field.attname, None)
            self.drawn_for._state.unread_ids = (*_unread(self.drawn_for), self.field.attname)  # type: ignore[attr-defined]
        if self.field.primary_key and not connection.features.can_return_columns_from_insert:
            # With a second database, older releases of Django would take its counter for the key.
            compiler.returning_fields = None
        return "%s", [int(self)]


@receiver(pre_save)
def _draw_for_fixture(instance: models.Model, raw: bool, **_: Any) -> None:
    """Draw the key of a fixture's row, for which Django does not call the field's pre_save."""
    if raw and instance.pk is None and isinstance(instance._meta.pk, IdField):
        instance.pk = instance._meta.pk.new_value()


@receiver(class_prepared)
def _put_key_before_uploads(sender: Any, **_: Any) -> None:
    """Let an `upload_to` function see the key. An insert readies the fields in their order."""
    fields, key = sender._meta.local_fields, sender._meta.pk
    earlier = fields[: fields.index(key)] if isinstance(key, IdField) and key in fields else []
    if any(callable(getattr(field, "upload_to", None)) for field in earlier):
        fields.insert(0, fields.pop(len(earlier)))
        sender._meta._expire_cache(reverse=False)


# DEFAULT_AUTO_FIELD must pass for a subclass of AutoField. A true one would not do, since Django
# leaves those out of a bulk insert. So extend the check by which BigAutoField passes.
_AutoFieldMeta: Any = type(models.AutoField)
_passes_for_auto_field = _AutoFieldMeta.__subclasscheck__
_AutoFieldMeta.__subclasscheck__ = lambda cls, subclass: (
    _passes_for_auto_field(cls, subclass)
    or (cls is models.AutoField and issubclass(subclass, IdField))
)


def has_db_default(field: Any) -> bool:
    """Whether a model field has a db_default, which Django 4.2 does not know."""
    return getattr(field, "db_default", models.NOT_PROVIDED) is not models.NOT_PROVIDED


def is_id(field: Any) -> bool:
    """Whether a model field is an IdField, or has `idgen.next_id` as its default."""
    return isinstance(field, IdField) or getattr(field, "default", None) is next_id


def holds_ids(field: Any) -> bool:
    """Whether a model field is an ID, or a relation to rows that an ID identifies."""
    if isinstance(field, models.ForeignKey):
        return holds_ids(field.target_field)
    if field and field.related_model:
        return holds_ids(field.related_model._meta.pk)
    return is_id(field)
