"""Public IDs in URLs."""

from __future__ import annotations

from .._id_text import parse_id
from ..public import PublicIds


def public_id_converter(prefix: str | PublicIds) -> type:
    """Return a class for `register_converter`, given a prefix or a codec with keys of its own.

    The view gets the ID as an int, and `reverse` takes one. A wrong or forged public ID matches
    no route, so it is a 404 before the view runs.
    """
    codec = PublicIds(prefix) if isinstance(prefix, str) else prefix

    class PublicIdConverter:
        regex = f"{codec.prefix}_[0-9a-z]{{26}}"

        def to_python(self, value: str) -> int:
            return codec.decode(value)

        def to_url(self, value: int | str) -> str:
            return codec.encode(parse_id(value))

    return PublicIdConverter
