"""The values that a fake hands out, and the requests that it refuses as a daemon would."""

from __future__ import annotations

import itertools
import re
import time
from collections import Counter
from typing import Any

from . import _random_values, _wire
from ._calls import Call, IdCall
from ._clocks import MS
from ._declaration import Declaration, Pool, Sequence
from ._errors import Error, refusal_named
from ._layout import MILLISECOND, Layout, from_unix_ms, to_unix_ms
from ._values import Info, Key, parse_info

_NAME = re.compile(r"(?!.*\.\.)[^\W_][\w.-]{0,63}(/[^\W_][\w.-]{0,127})?", re.ASCII)

# Rows often outlive the fake that numbered them, so all the fakes of a process share these.
_key_serials = itertools.count(1)
_used_serials: Counter[int] = Counter()  # by the lowest ID of a tick and shard


class FakeValues:
    def __init__(self, layout: Layout, declaration: Declaration | None) -> None:
        self._layout = layout
        self._declaration = declaration
        self._clock_ns = 0  # the latest reading
        self._last_ids: dict[int | None, int] = {}  # by the shard that was asked for
        self._drawn: dict[str, Counter[str]] = {}  # by sequence, then by scope

    def time_ns(self) -> int:
        """Read the test's clock. When that goes back, values follow it and rise from there."""
        now = round(time.time_ns(), -3)  # freezegun's can be a rounding error short
        if now < self._clock_ns:
            self._last_ids.clear()
            _random_values.state.last_uuid7 = 0
        self._clock_ns = now
        return now

    def answer(self, call: Call) -> list[Any]:
        if isinstance(call, IdCall):
            return self._ids(call.wanted, None, call.after)
        if call.op == _wire.SHARD_IDS:
            return self._ids(call.wanted, self._check_shard(int.from_bytes(call.body, "big")), 0)
        if call.op == _wire.SEQUENCE:
            return self._sequence(call.wanted, _check_name(call.body))
        if call.op == _wire.KEYS:
            return self._keys(call.wanted, _check_name(call.body))
        return [self._info()]

    def _ids(self, count: int, shard: int | None, after: int) -> list[int]:
        now = max(self._layout._tick_at(self.time_ns() // MS), 0)
        last = max(self._last_ids.get(shard, 0), after)
        ids = []
        for _ in range(count):
            last = self._id_above(last, max(now, last >> self._shift("time")), shard or 0)
            ids.append(last)
        self._last_ids[shard] = last
        return ids

    def _id_above(self, last: int, tick: int, shard: int) -> int:
        """Return an unused ID. Where a daemon would wait for a later tick, this borrows from it.

        All the fields but time and shard count as one, so that a frozen tick lasts long.
        """
        layout = self._layout
        shard_shift, shard_bits = self._shift("shard"), layout.fields.get("shard", 0)
        serials = 1 << self._shift("time") - shard_bits
        while tick <= layout._last_tick:
            lowest = tick << self._shift("time") | shard << shard_shift
            # The very first IDs would be as small as the keys that fixtures give their rows.
            serial = _used_serials[lowest] or (0 if lowest else serials // 2)
            above, below = divmod(serial, 1 << shard_shift)
            id = lowest | above << shard_shift + shard_bits | below
            if serial < serials and id > last:
                _used_serials[lowest] = serial + 1
                return id
            tick += 1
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

    def _sequence(self, count: int, full_name: str) -> list[int]:
        name, _, scope = full_name.partition("/")
        declaration = self._declaration
        if declaration and name not in declaration.sequences:
            raise _undeclared("sequence", name, declaration)
        sequence = declaration.sequences[name] if declaration else Sequence(scoped=bool(scope))
        if sequence.scoped != bool(scope):
            remedy = "no scopes; leave the scope out" if scope else "scopes; name one to draw from"
            raise refusal_named("BAD_REQUEST", f"the sequence {name} has {remedy}")
        drawn = self._drawn.setdefault(name, Counter())
        if scope not in drawn and len(drawn) >= sequence.max_scopes:
            raise refusal_named("EXHAUSTED", f"the sequence {name} has reached its max-scopes")
        values = range(sequence.start, sequence.max + 1, sequence.stride)[drawn[scope] :][:count]
        drawn[scope] += count
        if len(values) < count:
            raise refusal_named("EXHAUSTED", f"the sequence {full_name} has reached its max")
        return list(values)

    def _keys(self, count: int, name: str) -> list[Key]:
        declaration = self._declaration
        if declaration and name not in declaration.pools:
            raise _undeclared("pool", name, declaration)
        pool = declaration.pools[name] if declaration else Pool()
        expires = from_unix_ms(self.time_ns() // MS) + pool.ttl if pool.ttl else None
        # Every alphabet but that of digits has k and the hex digits.
        form = "{:0{}d}" if pool.alphabet == "digits" else "{:k>{}x}"
        serials = itertools.islice(_key_serials, count)
        return [Key(pool.prefix + form.format(serial, pool.length), expires) for serial in serials]

    def _info(self) -> Info:
        layout = self._layout
        lines = (
            f"version=fake\nready=true\nmachine=0\nstore=local\nlayout={layout}\n"
            f"epoch_ms={to_unix_ms(layout.epoch)}\ntick_ms={layout.tick // MILLISECOND}\n"
            f"unsigned={'true' if layout.unsigned else 'false'}\n"
        )
        return parse_info(lines.encode())


def _undeclared(kind: str, name: str, declaration: Declaration) -> Error:
    message = f"there is no {kind} named {name}; check the name, or add it to {declaration.path}"
    return refusal_named("NOT_FOUND", message)


def _check_name(body: bytes) -> str:
    name = body.decode()
    if not _NAME.fullmatch(name):
        message = f"{name!r} is not a valid name: use letters, digits, '_', '.' and '-'"
        raise refusal_named("BAD_REQUEST", message)
    return name
