"""Field types for Pydantic 2."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema
from pydantic_core import CoreSchema, core_schema

from ._id_text import ID_PATTERN, parse_id
from .public import PublicIds

__all__ = ["Id", "PublicId"]


def _is_ninja_response(info: Any) -> bool:
    """Whether django-ninja is making a response, which it dumps as Python and encodes itself."""
    context = getattr(info, "context", None)
    return isinstance(context, dict) and "response_status" in context


def _as_text_in_json(write: Callable[[int], str]) -> Callable[[int, Any], Any]:
    def serialize(id: int, info: Any) -> Any:
        return write(id) if info.mode_is_json() or _is_ninja_response(info) else id

    return serialize


Id = Annotated[
    int,
    BeforeValidator(parse_id),
    PlainSerializer(_as_text_in_json(str), when_used="unless-none"),
    WithJsonSchema({"type": "string", "pattern": ID_PATTERN}),
]
"""An int in Python and a decimal string in JSON. It is read from either."""


class PublicId:
    """Makes `Annotated[int, PublicId("order")]` an int in Python and a public ID in JSON.

    It is read only from a public ID. Web frameworks parse a request before Pydantic sees it, so
    an int could be a visitor's guess. In a model that you fill yourself, such as a response, set
    `accept_int=True`. In place of the prefix, you may give a codec with keys of its own.
    """

    def __init__(self, prefix: str | PublicIds, *, accept_int: bool = False) -> None:
        self._codec = PublicIds(prefix) if isinstance(prefix, str) else prefix
        self._accept_int = accept_int

    def _read(self, value: Any, info: Any) -> int:
        trusted = (self._accept_int and info.mode == "python") or _is_ninja_response(info)
        return parse_id(value) if trusted and isinstance(value, int) else self._codec.decode(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        if source is not int:
            raise TypeError("PublicId annotates an int, as in Annotated[int, PublicId(...)] | None")
        write = core_schema.plain_serializer_function_ser_schema(
            _as_text_in_json(self._codec.encode), info_arg=True, when_used="unless-none"
        )
        return core_schema.with_info_before_validator_function(
            self._read, handler(source), serialization=write
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> dict[str, str]:
        return {"type": "string", "pattern": f"^{self._codec.prefix}_[0-9a-z]{{26}}$"}
