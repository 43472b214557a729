"""The meaning of an ID's bits. Nothing here needs a daemon."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

MILLISECOND = timedelta(milliseconds=1)

_LAST_MS = 253_402_300_799_000  # the end of the year 9999, where datetime and every layout end


def _unix_epoch() -> datetime:
    # As a constant, it would stay one of freezegun's objects if this module was loaded under that.
    return datetime(1970, 1, 1, tzinfo=timezone.utc)


def from_unix_ms(ms: int) -> datetime:
    return _unix_epoch() + timedelta(milliseconds=min(ms, _LAST_MS))


def to_unix_ms(time: datetime) -> int:
    return (time - _unix_epoch()) // MILLISECOND


class _Preset(NamedTuple):
    fields: str
    tick_ms: int = 1
    epoch_ms: int = 1_767_225_600_000  # 2026-01-01T00:00:00Z


_PRESETS = {
    "thread": _Preset("time:41,machine:10,thread:3,counter:10"),
    "snowflake": _Preset("time:41,machine:10,counter:12"),
    "instagram": _Preset("time:41,shard:13,counter:10"),
    "pods": _Preset("time:41,machine:13,counter:9"),
    "compact56": _Preset("time:41,machine:8,thread:2,counter:4"),
    "js53": _Preset("time:37,machine:8,counter:8", tick_ms=10),
    "sonyflake": _Preset("time:39,counter:8,machine:16", tick_ms=10),
    "twitter": _Preset("time:41,datacenter:5,worker:5,counter:12", epoch_ms=1_288_834_974_657),
    "discord": _Preset("time:42,worker:5,process:5,counter:12", epoch_ms=1_420_070_400_000),
}


@dataclass(frozen=True)
class Decoded:
    """An ID taken apart."""

    id: int
    time: datetime
    fields: dict[str, int]
    """Every field but the time, such as machine, thread and counter."""


class Bounds(NamedTuple):
    """The two ends of a BETWEEN."""

    lowest: int
    highest: int


@dataclass(init=False)
class Layout:
    """What the bits of an ID mean."""

    fields: dict[str, int]
    """The width in bits of each field, from the highest to the lowest."""
    epoch: datetime
    tick: timedelta
    unsigned: bool

    def __init__(
        self,
        layout: str = "thread",
        *,
        epoch: datetime | None = None,
        tick: timedelta | None = None,
        unsigned: bool = False,
    ) -> None:
        """Describe a layout as the daemon's settings of the same names do.

        Args:
            layout: A preset's name, or fields such as time:41,machine:10,counter:12.
            epoch: When the time field is 0. By default the preset's, else 2026-01-01 UTC.
            tick: The unit of the time field. By default the preset's, else 1 ms.
            unsigned: Whether IDs may use the sign bit.
        """
        if not isinstance(layout, str):
            raise TypeError(f"a layout is a str, such as 'snowflake', not {layout!r}")
        text = layout.strip().lower()
        preset = _PRESETS.get(text, _Preset(text))
        self.fields = _parse_fields(preset.fields)
        self.epoch = from_unix_ms(preset.epoch_ms) if epoch is None else _check_epoch(epoch)
        self.tick = preset.tick_ms * MILLISECOND if tick is None else _check_tick(tick)
        self.unsigned = unsigned

    def __str__(self) -> str:
        return ",".join(f"{name}:{bits}" for name, bits in self.fields.items())

    def decode(self, id: int) -> Decoded:
        """Take an ID apart. One that is wider than the layout is a ValueError."""
        id = operator.index(id)
        shift = self._width
        if not 0 <= id < 1 << shift:
            raise ValueError(
                f"{id} does not fit the {shift} bits of the layout {self}; "
                "it comes from another layout"
            )
        fields = {}
        for name, bits in self.fields.items():
            shift -= bits
            fields[name] = (id >> shift) & ((1 << bits) - 1)
        time = self._time_of(fields.pop("time"))
        return Decoded(id, time, fields)

    def bounds(self, start: datetime, end: datetime) -> Bounds:
        """Return the lowest and highest ID of the times from start to end, both included.

        A span that reaches outside the layout's lifetime is cut to it. One that lies wholly
        outside, or runs backwards, is a ValueError.
        """
        _check_time("start", start)
        _check_time("end", end)
        # Two times of one zone compare by their wall clocks, which repeat an hour in autumn.
        if end - _unix_epoch() < start - _unix_epoch():
            raise ValueError(f"{start} is after {end}; give the earlier time first")
        first = max(self._tick_at(to_unix_ms(start)), 0)
        last = min(self._tick_at(to_unix_ms(end)), self._last_tick)
        if first > last:
            raise ValueError(
                f"no ID has such a time: the layout lasts from {self.epoch} "
                f"to {self._time_of(self._last_tick + 1)}"
            )
        shift = self._width - self.fields["time"]
        return Bounds(first << shift, ((last + 1) << shift) - 1)

    @property
    def _width(self) -> int:
        return sum(self.fields.values())

    @property
    def _last_tick(self) -> int:
        bits = self.fields["time"]
        if self._width == 64 and not self.unsigned:
            bits -= 1
        return min((1 << bits) - 1, self._tick_at(_LAST_MS) - 1)

    def _tick_at(self, unix_ms: int) -> int:
        return (unix_ms - to_unix_ms(self.epoch)) // (self.tick // MILLISECOND)

    def _time_of(self, tick: int) -> datetime:
        return from_unix_ms(to_unix_ms(self.epoch) + tick * (self.tick // MILLISECOND))


def _parse_fields(text: str) -> dict[str, int]:
    if ":" not in text:
        raise ValueError(
            f"{text!r} is not a layout: use one of {', '.join(_PRESETS)}, "
            "or fields such as time:41,machine:10,counter:12"
        )
    fields: dict[str, int] = {}
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\w+)\s*:\s*([1-9][0-9]?)\s*", part)
        if not match or int(match[2]) > 63:
            remedy = "write a name and 1 to 63 bits, as in shard:8"
            raise ValueError(f"{part!r} is not a field: {remedy}")
        if match[1] in fields:
            raise ValueError(f"the field {match[1]} appears twice; name each field once")
        fields[match[1]] = int(match[2])
    if next(iter(fields)) != "time":
        raise ValueError("the first field must be time, as in time:41,machine:10,counter:12")
    if sum(fields.values()) > 64:
        raise ValueError(f"the fields add up to {sum(fields.values())} bits; an ID has at most 64")
    return fields


def _check_time(name: str, time: datetime) -> None:
    if not isinstance(time, datetime):
        raise TypeError(f"{name} must be a datetime with a time zone, not {time!r}")
    if time.utcoffset() is None:
        raise ValueError(f"{name} has no time zone; give it one, as with tzinfo=timezone.utc")


def _check_epoch(epoch: datetime) -> datetime:
    _check_time("epoch", epoch)
    if (epoch - _unix_epoch()) % MILLISECOND:
        raise ValueError(f"the epoch is {epoch}; use a whole millisecond")
    return epoch.astimezone(timezone.utc)


def _check_tick(tick: timedelta) -> timedelta:
    if not isinstance(tick, timedelta):
        raise TypeError(f"a tick is a timedelta, such as timedelta(milliseconds=10), not {tick!r}")
    if tick % MILLISECOND or not MILLISECOND <= tick <= timedelta(seconds=1):
        raise ValueError(f"the tick is {tick}; use whole milliseconds from 1 ms to 1 s")
    return tick
