"""The values that a fake hands out, and the requests that it refuses as a daemon would."""

from __future__ import annotations

import itertools
import random
import re
import string
import time
import uuid
from collections import Counter
from typing import Any

from . import _wire
from ._calls import Call, IdCall
from ._errors import refusal_named
from ._layout import MILLISECOND, Layout, to_unix_ms
from ._values import Info, Key
from ._wire import Op

_BASE62 = string.digits + string.ascii_letters
_ALPHABETS = {
    "base62": _BASE62,
    "base64url": _BASE62 + "-_",
    "base32": "0123456789abcdefghjkmnpqrstvwxyz",
    "digits": string.digits,
    "printable": _BASE62 + string.punctuation,
}
_NAME = re.compile(r"(?!.*\.\.)[^\W_][\w.-]{0,63}(/[^\W_][\w.-]{0,127})?", re.ASCII)

_random = random.SystemRandom()  # which leaves a test's own seeded generator alone

# Rows often outlive the fake that numbered them, so all the fakes of a process share these.
_serials = itertools.count(1)
_used_counters: Counter[int] = Counter()  # by the lowest ID of a tick and shard


class FakeValues:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._tick = 0  # of the latest ID
        self._sequences: Counter[str] = Counter()

    def answer(self, call: Call[Any]) -> list[Any]:
        if isinstance(call, IdCall):
            if call.after >= 0:
                self._tick = max(self._tick, (call.after >> self._shift("time")) + 1)
            return [self._id(shard=0) for _ in range(call.wanted)]
        return [self._item(call.op, call.body) for _ in range(call.wanted)]

    def _item(self, op: Op, body: bytes) -> object:
        if op is Op.INFO:
            return self._info()
        if op is Op.SHARD_IDS:
            return self._id(self._check_shard(int.from_bytes(body, "big")))
        if op is Op.SEQUENCE:
            name = _check_name(body)
            self._sequences[name] += 1
            return self._sequences[name]
        if op is Op.KEYS:
            _check_name(body)
            return Key(f"k{next(_serials):05x}", expires=None)
        if op is Op.UUID4:
            return uuid.uuid4()
        if op is Op.UUID7:
            return uuid.UUID(f"{_now_ms():012x}70008{next(_serials):015x}")
        if op is Op.OBJECT_ID:
            return f"{_now_ms() // 1000:08x}{next(_serials):016x}"
        return _token(length=body[0], alphabet=body[1:].decode() or "base62")

    def _id(self, shard: int) -> int:
        """Return an ID. Where a daemon would wait for a later tick, this borrows from it."""
        layout = self._layout
        self._tick = max(self._tick, layout._tick_at(_now_ms()))
        while self._tick <= layout._last_tick:
            lowest = self._tick << self._shift("time") | shard << self._shift("shard")
            counter = _used_counters[lowest]
            if counter < 1 << layout.fields.get("counter", 0):
                _used_counters[lowest] += 1
                return lowest | counter << self._shift("counter")
            self._tick += 1
        raise refusal_named("EXHAUSTED", f"the layout {layout} has no later IDs")

    def _shift(self, name: str) -> int:
        """Return how many bits lie below a field."""
        fields = self._layout.fields
        return sum(fields[below] for below in itertools.takewhile(name.__ne__, reversed(fields)))

    def _check_shard(self, shard: int) -> int:
        layout = self._layout
        if "shard" not in layout.fields:
            message = f"the layout {layout} has no shards; use one such as fake('instagram')"
            raise refusal_named("UNSUPPORTED", message)
        if shard >> layout.fields["shard"]:
            raise refusal_named("NOT_FOUND", f"the layout {layout} has no shard {shard}")
        return shard

    def _info(self) -> Info:
        layout = self._layout
        lines = (
            f"version=fake\nready=true\nmachine=0\nstore=local\nlayout={layout}\n"
            f"epoch_ms={to_unix_ms(layout.epoch)}\ntick_ms={layout.tick // MILLISECOND}\n"
            f"unsigned={'true' if layout.unsigned else 'false'}\n"
        )
        return _wire.info(lines.encode())


def _now_ms() -> int:
    return time.time_ns() // 1_000_000


def _check_name(body: bytes) -> str:
    name = body.decode()
    if not _NAME.fullmatch(name):
        message = f"{name!r} is not a valid name: use letters, digits, '_', '.' and '-'"
        raise refusal_named("BAD_REQUEST", message)
    return name


def _token(length: int, alphabet: str) -> str:
    if alphabet not in _ALPHABETS:
        message = f"{alphabet!r} is not an alphabet: use one of {', '.join(_ALPHABETS)}"
        raise refusal_named("BAD_REQUEST", message)
    return "".join(_random.choices(_ALPHABETS[alphabet], k=length))
