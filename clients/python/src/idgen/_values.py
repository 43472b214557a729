"""Keys and the daemon's description of itself, and how they are read from replies."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from ._layout import Decoded, Layout, from_unix_ms
from ._wire import check_items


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
        return self._layout().decode(id)

    def _layout(self) -> Layout:
        fields = ",".join(f"{name}:{bits}" for name, bits in self.layout.items())
        return Layout(fields, epoch=self.epoch, tick=self.tick, unsigned=self.unsigned)


def parse_keys(body: bytes, count: int) -> list[Key]:
    *texts, rest = body[8:].decode().split("\n")
    if rest or not all(texts):
        raise ValueError("a key is empty or cut short")
    check_items(len(texts), count)
    expiry_ms = int.from_bytes(body[:8], "big")
    expires = from_unix_ms(expiry_ms) if expiry_ms else None
    return [Key(text, expires) for text in texts]


def parse_info(body: bytes) -> Info:
    raw = dict(line.split("=", 1) for line in body.decode().split("\n") if "=" in line)
    try:
        layout = Layout(
            raw["layout"],
            epoch=from_unix_ms(int(raw["epoch_ms"])),
            tick=timedelta(milliseconds=int(raw["tick_ms"])),
        )
        return Info(
            version=raw.get("version", ""),
            ready=raw.get("ready") == "true",
            reason=raw.get("reason", ""),
            machine=int(raw["machine"]) if raw.get("machine") else None,
            layout=layout.fields,
            epoch=layout.epoch,
            tick=layout.tick,
            max_age=timedelta(milliseconds=float(raw.get("max_age_ms", 0))),
            unsigned=raw.get("unsigned") == "true",
            store=raw.get("store", ""),
            raw=raw,
        )
    except (KeyError, OverflowError) as error:
        raise ValueError(f"INFO lacks a usable value: {error}") from None
