"""A field type for Pydantic 2."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

from ._id_text import ID_PATTERN, parse_id

__all__ = ["Id"]

Id = Annotated[
    int,
    BeforeValidator(parse_id),
    PlainSerializer(lambda id: str(id), return_type=str, when_used="json-unless-none"),
    WithJsonSchema({"type": "string", "pattern": ID_PATTERN}),
]
"""An int in Python and a decimal string in JSON. It is read from either."""
