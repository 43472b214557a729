from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from ._layout import Decoded, Layout


@dataclass(frozen=True)
class Key:
    """A short key from a pool."""

    text: str
    expires: datetime | None
    """When you must stop using the key; None is never."""

    def __str__(self) -> str:
        return self.text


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
        return layout_of(self).decode(id)


def layout_of(info: Info) -> Layout:
    fields = ",".join(f"{name}:{bits}" for name, bits in info.layout.items())
    return Layout(fields, epoch=info.epoch, tick=info.tick, unsigned=info.unsigned)
