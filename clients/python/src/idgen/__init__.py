"""Client for the idgen daemon: unique IDs over a Unix socket."""

from ._async_client import AsyncClient
from ._client import Client
from ._errors import (
    BadRequestError,
    BlockedError,
    BusyError,
    ClockError,
    ConnectError,
    DaemonError,
    DeadlineError,
    Error,
    ExhaustedError,
    NoLeaseError,
    NotFoundError,
    ProtocolError,
    StoreError,
    UnsupportedError,
)
from ._values import Decoded, Info, Key

__all__ = [
    "AsyncClient",
    "BadRequestError",
    "BlockedError",
    "BusyError",
    "Client",
    "ClockError",
    "ConnectError",
    "DaemonError",
    "DeadlineError",
    "Decoded",
    "Error",
    "ExhaustedError",
    "Info",
    "Key",
    "NoLeaseError",
    "NotFoundError",
    "ProtocolError",
    "StoreError",
    "UnsupportedError",
    "next_id",
]

_shared = Client()


# Defined here because Django writes a default's __module__ into migrations.
def next_id() -> int:
    """Return one ID from a client that the whole process shares."""
    return _shared.next()
