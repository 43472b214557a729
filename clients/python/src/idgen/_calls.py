"""One constructor per op. Bad arguments are refused here, before anything is sent."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Generic, TypeVar
from uuid import UUID

from . import _wire
from ._last_id import NO_ID
from ._values import Info, Key
from ._wire import Op

T = TypeVar("T")


class Call(Generic[T]):
    """A wish for `wanted` items, which may take several requests to fill."""

    def __init__(
        self, op: Op, wanted: int, parse: Callable[[bytes, int], list[T]], body: bytes = b""
    ) -> None:
        if operator.index(wanted) < 0:
            raise ValueError(f"n must be 0 or more, not {wanted}")
        self.op = op
        self.wanted = wanted
        self.parse = parse
        self.body = body
        self.items: list[T] = []

    @property
    def missing(self) -> int:
        return self.wanted - len(self.items)


class IdCall(Call[int]):
    """A call for time-ordered IDs, which the session keeps in rising order."""

    def __init__(self, wanted: int, after: int | None = None, *, prefetch: bool = False) -> None:
        super().__init__(Op.IDS, wanted, _wire.runs)
        self.after = NO_ID if after is None else _unsigned("id", after, 64)
        self.prefetch = prefetch


class Probe(Call[None]):
    """A call that only finds out whether the daemon answers."""

    def __init__(self) -> None:
        super().__init__(Op.INFO, 1, lambda _body, _count: [None])


def info() -> Call[Info]:
    return Call(Op.INFO, 1, lambda body, _: [_wire.info(body)])


def shard_ids(shard: int, n: int) -> Call[int]:
    return Call(Op.SHARD_IDS, n, _wire.runs, _unsigned("shard", shard, 32).to_bytes(4, "big"))


def sequence(name: str, n: int, scope: str | None) -> Call[int]:
    if scope is not None:
        name = b"/".join((_name(name), _name(scope))).decode()
    return Call(Op.SEQUENCE, n, _wire.runs, _name(name))


def keys(pool: str, n: int) -> Call[Key]:
    return Call(Op.KEYS, n, _wire.keys, _name(pool))


def uuids(op: Op, n: int) -> Call[UUID]:
    return Call(op, n, lambda body, count: [UUID(bytes=b) for b in _wire.records(body, count, 16)])


def object_ids(n: int) -> Call[str]:
    return Call(
        Op.OBJECT_ID, n, lambda body, count: [b.hex() for b in _wire.records(body, count, 12)]
    )


def tokens(n: int, length: int, alphabet: str | None) -> Call[str]:
    if not 16 <= operator.index(length) <= 128:
        raise ValueError(f"a token has 16 to 128 characters, not {length}")

    def parse(body: bytes, count: int) -> list[str]:
        return [token.decode("ascii") for token in _wire.records(body, count, length)]

    return Call(Op.TOKENS, n, parse, bytes([length]) + _name(alphabet or ""))


def _name(name: str) -> bytes:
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
