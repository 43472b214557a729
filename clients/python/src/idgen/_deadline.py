from __future__ import annotations

from time import monotonic

from ._errors import ConnectError, DeadlineError, Error

_FIRST_PAUSE_SECONDS = 0.001
_MAX_PAUSE_SECONDS = 0.1


class Deadline:
    """One call's time limit, and the pauses between its attempts."""

    def __init__(self, path: str, timeout: float) -> None:
        self.path = path
        self._timeout = timeout
        self._end = monotonic() + timeout
        self._pause = _FIRST_PAUSE_SECONDS
        self._failure: Error | None = None

    def left(self) -> float:
        """Return the seconds that are left, at most a day of them, or raise if there are none."""
        left = self._end - monotonic()
        if left > 0:
            return min(left, 86_400)
        raise self._failure or DeadlineError(
            f"idgen at {self.path} did not answer within {self._timeout:g} s; "
            "see `idgen status`, or raise the timeout"
        )

    def pause_after(self, failure: Error) -> float:
        """Return the seconds to wait before another attempt, or raise if none is to be made."""
        if not failure.retryable or isinstance(failure, DeadlineError):
            raise failure
        first, self._failure = self._failure is None, failure
        left = self.left()
        if first and isinstance(failure, ConnectError):
            return 0
        pause, self._pause = self._pause, min(self._pause * 2, _MAX_PAUSE_SECONDS)
        return min(pause, left)
