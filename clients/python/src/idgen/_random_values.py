"""UUIDs, ObjectIDs and tokens, which are unique by chance and so need no daemon."""

from __future__ import annotations

import itertools
import operator
import os
from _thread import RLock
from functools import cache
from os import getpid

from ._calls import check_count, encode_name
from ._clocks import MS, true_time_ns
from ._errors import refusal_named

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uuid import UUID

_UUID_BATCH = 32
_VERSION_AND_VARIANT = 0xF << 76 | 3 << 62
_VERSION_4 = 4 << 76 | 2 << 62
_VERSION_7 = 7 << 76 | 2 << 62
# Below its milliseconds, a UUIDv7 is version:4, counter:12, variant:2, counter:30, random:32.
# The counter's top bit starts clear, which leaves at least half of its range.
_UUID7_RANDOM = (1 << 75) - 1 & ~_VERSION_AND_VARIANT

_DIGITS = "0123456789"
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_ALPHABETS = {
    "base62": _DIGITS + _LETTERS,
    "base64url": _LETTERS + _DIGITS + "-_",
    "base32": _DIGITS + "abcdefghjkmnpqrstvwxyz",
    "digits": _DIGITS,
    "printable": "".join(map(chr, range(33, 127))),
}

_set = object.__setattr__  # a UUID refuses plain assignment


class State:
    """All that a forked child must not share with its parent."""

    def __init__(self) -> None:
        self.pid = getpid()
        self.heirs: dict[int, State] = {}
        self.uuid4s: list[UUID] = []  # made in advance, and not yet handed out
        self.uuid7_lock = RLock()  # nothing waits while it is held
        self.last_uuid7 = 0
        # An ObjectID's 5 random bytes and its counter, which carries into them and so never wraps.
        start = int.from_bytes(os.urandom(8), "big") & ~(1 << 23)
        self.object_id_tails = itertools.count(start)


state = State()


def _own_state() -> State:
    global state
    inherited = state
    if inherited.pid != getpid():
        state = inherited.heirs.setdefault(getpid(), State())  # picks one, if threads race here
    return state


def _after_fork() -> None:
    """Drop the parent's state, even if this child has the pid of the process that made it."""
    global state
    state = State()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_after_fork)


def uuid4() -> UUID:
    """Return one random UUID."""
    own = state
    if own.pid != getpid():
        own = _own_state()
    while True:
        try:
            return own.uuid4s.pop()
        except IndexError:
            own.uuid4s += _new_uuid4s()


def _new_uuid4s() -> list[UUID]:
    from uuid import UUID  # which takes as long to load as this whole package

    data = os.urandom(16 * _UUID_BATCH)
    numbers = (int.from_bytes(data[at : at + 16], "big") for at in range(0, len(data), 16))
    return [UUID(int=number & ~_VERSION_AND_VARIANT | _VERSION_4) for number in numbers]


def uuid7() -> UUID:
    """Return one time-ordered UUID, above every one that this process has made."""
    uuid = uuid4()  # for its random bits, and since changing it costs less than making one
    own = state
    with own.uuid7_lock:
        number = true_time_ns() // MS << 80
        if number > own.last_uuid7:
            number |= uuid.int & _UUID7_RANDOM | _VERSION_7
        else:
            # With the version and variant filled with ones, the counter's carry passes over them.
            number = (own.last_uuid7 | _VERSION_AND_VARIANT | 0xFFFFFFFF) + 1
            number = number & ~_VERSION_AND_VARIANT | _VERSION_7 | uuid.int & 0xFFFFFFFF
        own.last_uuid7 = number
    _set(uuid, "int", number)
    return uuid


def object_id() -> str:
    """Return one BSON ObjectID, as 24 hex digits."""
    own = state
    if own.pid != getpid():
        own = _own_state()
    number = true_time_ns() // 1_000_000_000 << 64 | next(own.object_id_tails)
    return number.to_bytes(12, "big").hex()


def token(*, length: int = 32, alphabet: str | None = None) -> str:
    """Return one unguessable token, in base62 unless another alphabet is named."""
    table, surplus = _spelling(length, alphabet)
    text = b""
    while len(text) < length:
        text += os.urandom(length + 16).translate(table, surplus)
    return text[:length].decode()


def tokens(n: int, *, length: int = 32, alphabet: str | None = None) -> list[str]:
    """Return n unguessable tokens, in base62 unless another alphabet is named."""
    _spelling(length, alphabet)
    return [token(length=length, alphabet=alphabet) for _ in range(check_count(n))]


@cache
def _spelling(length: int, alphabet: str | None) -> tuple[bytes, bytes]:
    """Return each byte's character, and the bytes to skip, which would favour the first ones."""
    if not 16 <= operator.index(length) <= 128:
        raise ValueError(f"a token has 16 to 128 characters, not {length}")
    characters = _ALPHABETS.get(encode_name(alphabet or "base62").decode().lower())
    if not characters:
        message = f"{alphabet!r} is not an alphabet: use one of {', '.join(_ALPHABETS)}"
        raise refusal_named("BAD_REQUEST", message)
    usable = 256 - 256 % len(characters)
    return (characters * 256)[:256].encode(), bytes(range(usable, 256))


def uuid4s(n: int) -> list[UUID]:
    """Return n random UUIDs."""
    return [uuid4() for _ in range(check_count(n))]


def uuid7s(n: int) -> list[UUID]:
    """Return n time-ordered UUIDs."""
    return [uuid7() for _ in range(check_count(n))]


def object_ids(n: int) -> list[str]:
    """Return n BSON ObjectIDs, as 24 hex digits each."""
    return [object_id() for _ in range(check_count(n))]
