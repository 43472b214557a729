"""One constructor per op. Bad arguments are refused here, before anything is sent."""

from __future__ import annotations

import operator
from collections.abc import Callable

from . import _wire
from ._last_id import NO_ID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Call:
    """A wish for `wanted` items, which may take several requests to fill."""

    def __init__(
        self,
        op: int,
        wanted: int,
        body: bytes = b"",
        parse: Callable[[bytes, int], list[Any]] = _wire.runs,
    ) -> None:
        self.op = op
        self.wanted = check_count(wanted)
        self.body = body
        self.parse = parse
        self.counter = (op, body) if op in (_wire.SEQUENCE, _wire.KEYS) else None
        self.items: list[Any] = []

    @property
    def missing(self) -> int:
        return self.wanted - len(self.items)


class IdCall(Call):
    """A call for time-ordered IDs, which the session keeps in rising order."""

    def __init__(self, wanted: int, after: int | None = None, *, prefetch: bool = False) -> None:
        super().__init__(_wire.IDS, wanted)
        self.after = NO_ID if after is None else _unsigned("id", after, 64)
        self.prefetch = prefetch


class Probe(Call):
    """A call that only finds out whether the daemon answers."""

    def __init__(self) -> None:
        super().__init__(_wire.INFO, 1, parse=lambda _body, _count: [None])


def info() -> Call:
    from ._values import parse_info

    return Call(_wire.INFO, 1, parse=lambda body, _count: [parse_info(body)])


def shard_ids(shard: int, n: int) -> Call:
    return Call(_wire.SHARD_IDS, n, _unsigned("shard", shard, 32).to_bytes(4, "big"))


def sequence(name: str, n: int, scope: str | None) -> Call:
    if scope is not None:
        name = b"/".join((encode_name(name), encode_name(scope))).decode()
    return Call(_wire.SEQUENCE, n, encode_name(name))


def keys(pool: str, n: int) -> Call:
    from ._values import parse_keys

    return Call(_wire.KEYS, n, encode_name(pool), parse_keys)


def check_count(n: int) -> int:
    if operator.index(n) < 0:
        raise ValueError(f"n must be 0 or more, not {n}")
    return n


def encode_name(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a name is a str, not {name!r}")
    encoded = name.encode()
    if len(encoded) >= _wire.MAX_REQUEST_BODY:
        raise ValueError("the name is too long: names have at most 64 characters")
    return encoded


def _unsigned(name: str, value: int, bits: int) -> int:
    value = operator.index(value)
    if not 0 <= value < 1 << bits:
        raise ValueError(f"{name} must be from 0 to 2**{bits} - 1, not {value}")
    return value
