from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_LAST_MS = 253_402_300_799_000  # the end of the year 9999, where datetime and every layout end


def from_unix_ms(ms: int) -> datetime:
    return _UNIX_EPOCH + timedelta(milliseconds=min(ms, _LAST_MS))


@dataclass(frozen=True)
class Key:
    """A short key from a pool."""

    text: str
    expires: datetime | None
    """When you must stop using the key; None is never."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Decoded:
    """An ID taken apart."""

    id: int
    time: datetime
    fields: dict[str, int]
    """Every field but the time, such as machine, thread and counter."""


@dataclass(frozen=True)
class Info:
    """What the daemon says about itself."""

    version: str
    ready: bool
    reason: str
    """Why the daemon is not ready."""
    machine: int | None
    layout: dict[str, int]
    """The width in bits of each field, from the highest to the lowest."""
    epoch: datetime
    tick: timedelta
    max_age: timedelta
    unsigned: bool
    store: str
    raw: dict[str, str]
    """Every line as the daemon sent it, those of newer daemons too."""

    def decode(self, id: int) -> Decoded:
        """Take apart an ID of this daemon's layout."""
        shift = sum(self.layout.values())
        if not 0 <= id < 1 << shift:
            raise ValueError(
                f"{id} does not fit the {shift} bits of the layout {self.raw['layout']}; "
                "it comes from another layout"
            )
        fields = {}
        for name, bits in self.layout.items():
            shift -= bits
            fields[name] = (id >> shift) & ((1 << bits) - 1)
        ms = timedelta(milliseconds=1)
        unix_ms = (self.epoch - _UNIX_EPOCH) // ms + fields.pop("time") * (self.tick // ms)
        return Decoded(id, from_unix_ms(unix_ms), fields)
