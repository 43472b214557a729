"""When a call tries again, and for how long."""

from __future__ import annotations

from ._clocks import true_monotonic
from ._errors import ConnectError, DeadlineError, Error, StoreError

_FIRST_PAUSE_SECONDS = 0.001
_MAX_PAUSE_SECONDS = 0.1
_QUICK_SECONDS = 0.02


def next_pause(failure: Error, last: float | None, *, quick: bool, failing: bool) -> float | None:
    """Return the seconds to wait before another attempt, or None if the call is to fail.

    Args:
        last: What this returned for the call's previous failure, if it has had one.
        quick: Whether this is a quick attempt, which never pauses.
        failing: Whether the call is for a counter on which another has waited out the store.
    """
    if not failure.retryable or isinstance(failure, DeadlineError):
        return None
    if failing and isinstance(failure, StoreError):
        return None
    if last is None and isinstance(failure, ConnectError):
        return 0
    if quick:
        return None
    return min(last * 2, _MAX_PAUSE_SECONDS) if last else _FIRST_PAUSE_SECONDS


class Deadline:
    """The time limit of one call, or of a quick attempt within it."""

    def __init__(self, path: str, timeout: float, *, quick: bool = False) -> None:
        self.path = path
        self.quick = quick
        self.start = true_monotonic()
        self.failure: Error | None = None  # the latest that was worth a retry
        self.reached = False
        self._timeout = timeout

    def quick_attempt(self) -> Deadline:
        return Deadline(self.path, min(_QUICK_SECONDS, self.left()), quick=True)

    def remaining(self) -> float:
        """Return the seconds that are left, from none to a day of them."""
        return min(max(self.start + self._timeout - true_monotonic(), 0), 86_400)

    def left(self) -> float:
        """Like `remaining`, but raise if there are none."""
        left = self.remaining()
        if left > 0:
            return left
        self.reached = True
        if self.failure:
            raise self.failure
        if self.quick:
            raise DeadlineError(
                f"idgen at {self.path} has stopped answering, so calls fail at once until it is "
                "back; see `idgen status`"
            )
        raise DeadlineError(
            f"idgen at {self.path} did not answer within {self._timeout:g} s; "
            "see `idgen status`, or raise the timeout"
        )
