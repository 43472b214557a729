from __future__ import annotations


class Error(Exception):
    """The base of every failure to get an answer from the daemon."""

    retryable = False
    """Whether the same call may succeed later without anyone's help."""


class ConnectError(Error, ConnectionError):
    """The daemon could not be reached, or kept hanging up, until the deadline."""

    retryable = True


class DeadlineError(Error, TimeoutError):
    """The daemon did not answer before the deadline."""

    retryable = True


class ProtocolError(Error):
    """What answered on the socket does not speak idgen's protocol."""


class DaemonError(Error):
    """A refusal by the daemon. Each status that this client knows has a subclass."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    @property
    def code(self) -> str:
        """The status's name, such as NO_LEASE."""
        return _STATUSES[self.status][0] if self.status in _STATUSES else f"STATUS_{self.status}"

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class BadRequestError(DaemonError):
    """A bad count, length or name."""


class UnsupportedError(DaemonError):
    """An op that this daemon or its layout lacks."""


class NotFoundError(DaemonError):
    """No such sequence or pool, or a shard that this host does not serve."""


class NoLeaseError(DaemonError):
    """The daemon has no usable machine number now."""

    retryable = True


class ClockError(DaemonError):
    """The daemon's clock is behind."""

    retryable = True


class BusyError(DaemonError):
    """The daemon is at capacity, or shutting down."""

    retryable = True


class StoreError(DaemonError):
    """The daemon's store is needed and does not answer."""

    retryable = True


class ExhaustedError(DaemonError):
    """The time field, sequence or pool is used up."""


class BlockedError(DaemonError):
    """An operator must act first."""


_STATUSES: dict[int, tuple[str, type[DaemonError]]] = {
    1: ("BAD_REQUEST", BadRequestError),
    2: ("UNSUPPORTED", UnsupportedError),
    3: ("NOT_FOUND", NotFoundError),
    4: ("NO_LEASE", NoLeaseError),
    5: ("CLOCK", ClockError),
    6: ("BUSY", BusyError),
    7: ("STORE", StoreError),
    8: ("EXHAUSTED", ExhaustedError),
    9: ("BLOCKED", BlockedError),
}


def refusal(status: int, body: bytes) -> DaemonError:
    kind = _STATUSES[status][1] if status in _STATUSES else DaemonError
    return kind(status, body.decode(errors="replace"))


def refusal_named(code: str, message: str) -> DaemonError:
    (status,) = (status for status, (name, _) in _STATUSES.items() if name == code)
    return refusal(status, message.encode())


def nonsense(path: str, what: object) -> ProtocolError:
    return ProtocolError(f"bad reply from {path}: {what}; is that an idgen daemon?")
