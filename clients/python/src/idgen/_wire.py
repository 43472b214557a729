"""Frames and reply bodies. Each parser raises ValueError for bytes that make no sense."""

from __future__ import annotations

import enum
import struct
from datetime import timedelta
from typing import NamedTuple

from ._layout import Layout, from_unix_ms
from ._values import Info, Key

MAX_COUNT = 65_536
MAX_REQUEST_BODY = 1024
MAX_REPLY_BODY = 1 << 20

_MAGIC = 0xD1
_HEADER = struct.Struct(">BBHI")  # requests and replies have the same shape
_RUN = struct.Struct(">QII")
_GRANT = struct.Struct(">QQQQIIIHH")
_GRANT_HEADER = _HEADER.pack(_MAGIC, 0, 0, _GRANT.size)

LANE_REPLY_SIZE = _HEADER.size + _GRANT.size
UNSUPPORTED = bytes([_MAGIC, 2])  # how a reply with that status starts


class Op(enum.IntEnum):
    INFO = 1
    IDS = 2
    SHARD_IDS = 3
    SEQUENCE = 4
    KEYS = 5
    UUID4 = 6
    UUID7 = 7
    OBJECT_ID = 8
    TOKENS = 9
    LANE = 10


class Grant(NamedTuple):
    """The fields of a reply to LANE."""

    first: int
    stride: int
    start_ms: int
    end_ms: int
    step: int
    tick_ms: int
    renew_ms: int
    width: int
    mask: int


NO_GRANT = Grant(0, 0, 0, 0, 0, 0, 0, 0, 0)


def request(op: int, count: int, body: bytes) -> bytes:
    return _HEADER.pack(_MAGIC, op, len(body), count) + body


def lane_ask(now_ms: int, age_ms: int) -> bytes:
    return request(Op.LANE, 1, struct.pack(">QQ", max(now_ms, 0), max(age_ms, 0)))


def lane_return(last: int) -> bytes:
    return request(Op.LANE, 1, last.to_bytes(8, "big"))


def grant(frame: bytes) -> Grant | None:
    """Return the lane in a whole reply, or None if the bytes are anything else."""
    if len(frame) != LANE_REPLY_SIZE or not frame.startswith(_GRANT_HEADER):
        return None
    lane = Grant(*_GRANT.unpack_from(frame, _HEADER.size))
    return lane if lane.step and lane.tick_ms else None


def reply(received: bytearray) -> tuple[int, bytes] | None:
    """Return the status and body of a reply, or None if more of it is to come."""
    if len(received) < _HEADER.size:
        return None
    magic, status, zero, size = _HEADER.unpack_from(received)
    if magic != _MAGIC or zero != 0:
        raise ValueError(f"{bytes(received[: _HEADER.size])!r} is not a reply header")
    if size > MAX_REPLY_BODY:
        raise ValueError(f"a reply body is at most {MAX_REPLY_BODY} bytes, not {size}")
    missing = _HEADER.size + size - len(received)
    if missing < 0:
        raise ValueError("more bytes follow the reply")
    return None if missing else (status, bytes(received[_HEADER.size :]))


def runs(body: bytes, count: int) -> list[int]:
    values: list[int] = []
    for run in records(body, count, _RUN.size):
        first, length, step = _RUN.unpack(run)
        _check_count(length, count - len(values))
        last = first + (length - 1) * step
        if last >> 64 or (step == 0 and length > 1) or (values and first <= values[-1]):
            raise ValueError(f"the values from {first} on do not rise")
        values += range(first, last + 1, step or 1)
    return values


def records(body: bytes, count: int, size: int) -> list[bytes]:
    if size == 0 or len(body) % size:
        raise ValueError(f"a body of {len(body)} bytes is not made of {size}-byte items")
    _check_count(len(body) // size, count)
    return [body[start : start + size] for start in range(0, len(body), size)]


def keys(body: bytes, count: int) -> list[Key]:
    *texts, rest = body[8:].decode().split("\n")
    if rest or not all(texts):
        raise ValueError("a key is empty or cut short")
    _check_count(len(texts), count)
    expiry_ms = int.from_bytes(body[:8], "big")
    expires = from_unix_ms(expiry_ms) if expiry_ms else None
    return [Key(text, expires) for text in texts]


def info(body: bytes) -> Info:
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


def _check_count(items: int, count: int) -> None:
    if not 1 <= items <= count:
        raise ValueError(f"it holds {items} items where 1 to {count} were due")
