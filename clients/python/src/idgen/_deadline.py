from __future__ import annotations

from time import monotonic

from ._errors import ConnectError, DeadlineError, Error

_FIRST_PAUSE_SECONDS = 0.001
_MAX_PAUSE_SECONDS = 0.1
_QUICK_SECONDS = 0.02


class Deadline:
    """One call's time limit, and the pauses between its attempts."""

    def __init__(self, path: str, timeout: float) -> None:
        self.path = path
        self.start = monotonic()
        self.failure: Error | None = None  # the latest that was worth a retry
        self.reached = False
        self._timeout = timeout
        self._pause = _FIRST_PAUSE_SECONDS

    def remaining(self) -> float:
        """Return the seconds that are left, from none to a day of them."""
        return min(max(self.start + self._timeout - monotonic(), 0), 86_400)

    def left(self) -> float:
        """Like `remaining`, but raise if there are none."""
        left = self.remaining()
        if left > 0:
            return left
        self.reached = True
        raise self.failure or DeadlineError(self._explain_silence())

    def pause_after(self, failure: Error) -> float:
        """Return the seconds to wait before another attempt, or raise if none is to be made."""
        if not failure.retryable or isinstance(failure, DeadlineError):
            raise failure
        first = self.failure is None
        self.failure = failure
        left = self.left()
        if first and isinstance(failure, ConnectError):
            return 0
        return min(self._next_pause(failure), left)

    def _next_pause(self, failure: Error) -> float:
        pause = self._pause
        self._pause = min(pause * 2, _MAX_PAUSE_SECONDS)
        return pause

    def _explain_silence(self) -> str:
        return (
            f"idgen at {self.path} did not answer within {self._timeout:g} s; "
            "see `idgen status`, or raise the timeout"
        )


class QuickAttempt(Deadline):
    """A short part of a call's time, which ends where the call would pause."""

    def __init__(self, deadline: Deadline) -> None:
        super().__init__(deadline.path, min(_QUICK_SECONDS, deadline.left()))

    def _next_pause(self, failure: Error) -> float:
        raise failure

    def _explain_silence(self) -> str:
        return (
            f"idgen at {self.path} has stopped answering, so calls fail at once until it is back; "
            "see `idgen status`"
        )
