"""A model field and a URL converter for Django 4.2 or later."""

from django.db.models.signals import pre_migrate

from ._converter import public_id_converter
from ._field import IdField
from ._libraries import adapt_libraries
from ._migrations import fill_existing_rows

__all__ = ["IdField", "public_id_converter"]

pre_migrate.connect(fill_existing_rows)
adapt_libraries()
