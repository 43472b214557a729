"""Frames and reply bodies. Each parser raises ValueError for bytes that make no sense."""

from __future__ import annotations

import struct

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


INFO, IDS, SHARD_IDS, SEQUENCE, KEYS, LANE = 1, 2, 3, 4, 5, 10

# A reply to LANE: first, stride, start_ms, end_ms, step, tick_ms, renew_ms, width and mask.
Grant = tuple[int, int, int, int, int, int, int, int, int]


def request(op: int, count: int, body: bytes) -> bytes:
    return _HEADER.pack(_MAGIC, op, len(body), count) + body


def lane_ask(now_ms: int, age_ms: int) -> bytes:
    return request(LANE, 1, struct.pack(">QQ", max(now_ms, 0), max(age_ms, 0)))


def lane_return(last: int) -> bytes:
    return request(LANE, 1, last.to_bytes(8, "big"))


def grant(frame: bytes) -> Grant | None:
    """Return the lane in a whole reply, or None if the bytes are anything else."""
    if len(frame) != LANE_REPLY_SIZE or not frame.startswith(_GRANT_HEADER):
        return None
    lane: Grant = _GRANT.unpack_from(frame, _HEADER.size)
    _, stride, _, _, step, tick_ms, *_ = lane
    return lane if stride and step and tick_ms else None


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
    if not body or len(body) % _RUN.size:
        raise ValueError(f"a body of {len(body)} bytes is not made of {_RUN.size}-byte runs")
    values: list[int] = []
    for first, length, step in _RUN.iter_unpack(body):
        check_items(length, count - len(values))
        last = first + (length - 1) * step
        if last >> 64 or (step == 0 and length > 1) or (values and first <= values[-1]):
            raise ValueError(f"the values from {first} on do not rise")
        values += range(first, last + 1, step or 1)
    return values


def check_items(items: int, count: int) -> None:
    if not 1 <= items <= count:
        raise ValueError(f"it holds {items} items where 1 to {count} were due")
