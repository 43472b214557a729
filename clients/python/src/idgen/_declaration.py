"""Reads the file of `idgen apply`, for the settings that show in a fake's values."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Sequence:
    start: int = 1
    stride: int = 1
    max: int = 2**63 - 1
    scoped: bool = False
    max_scopes: int = 100_000


@dataclass(frozen=True)
class Pool:
    length: int = 6
    alphabet: str = "base64url"
    prefix: str = ""
    ttl: timedelta | None = None


@dataclass(frozen=True)
class Declaration:
    path: str
    sequences: dict[str, Sequence]
    pools: dict[str, Pool]


def read_declaration(path: str | os.PathLike[str]) -> Declaration:
    """Read a file with tables such as [sequences.orders] and [pools.links]."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    found = Declaration(os.fspath(path), {}, {})
    try:
        for section, tables in tomllib.loads(Path(path).read_text("utf-8-sig")).items():
            if section.lower() not in ("sequences", "pools") or not isinstance(tables, dict):
                raise ValueError(f"{section!r} is out of place; {_SHAPE}")
            for name, table in tables.items():
                if section.lower() == "sequences":
                    found.sequences[name] = Sequence(**_read_table(name, table, _SEQUENCE_KEYS))
                else:
                    found.pools[name] = Pool(**_read_table(name, table, _POOL_KEYS))
    except ValueError as error:
        raise ValueError(f"{found.path}: {error}") from None
    return found


def _read_table(name: str, table: object, readers: dict[str, _Reader | None]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{name!r} is not a table; {_SHAPE}")
    settings = {}
    for key, value in table.items():
        setting = key.lower().replace("_", "-")
        if setting not in readers:
            raise ValueError(
                f"{key!r} of {name} is not a setting; use one of {', '.join(readers)}, "
                "and put a name that has a dot in quotes"
            )
        if read := readers[setting]:
            try:
                settings[setting.replace("-", "_")] = read(str(value))
            except ValueError as error:
                raise ValueError(f"the {key} of {name} is {value!r}; write {error}") from None
    return settings


def _number(text: str) -> int:
    if not re.fullmatch("[0-9]+", text):
        raise ValueError("a whole number, in digits alone")
    return int(text)


def _positive(text: str) -> int:
    if not _number(text):
        raise ValueError("1 or more")
    return int(text)


def _switch(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return text.lower() in ("true", "yes", "on", "1")


def _duration(text: str) -> timedelta:
    part = r"([0-9]+(?:\.[0-9]+)?) ?(ms|sec(?:ond)?s?|s|min(?:ute)?s?|m|hours?|h|days?|d) ?"
    if not re.fullmatch(f"(?:{part})+", text):
        raise ValueError("a duration such as 1h30m or 30d")
    seconds = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
    lengths = (float(n) * seconds.get(unit, seconds[unit[0]]) for n, unit in re.findall(part, text))
    return timedelta(seconds=sum(lengths))


_SHAPE = "put each sequence under [sequences.NAME], and each pool under [pools.NAME]"

# A setting without a reader makes no difference to a fake.
_Reader = Callable[[str], object]
_SEQUENCE_KEYS: dict[str, _Reader | None] = {
    **dict.fromkeys(["start", "max"], _number),
    **dict.fromkeys(["stride", "max-scopes"], _positive),
    "scoped": _switch,
    **dict.fromkeys(["block", "new"]),
}
_POOL_KEYS: dict[str, _Reader | None] = {
    "length": _positive,
    "alphabet": str,
    "prefix": str,
    "ttl": _duration,
    **dict.fromkeys(["max-length", "quarantine", "filter", "blocklist", "new"]),
}
