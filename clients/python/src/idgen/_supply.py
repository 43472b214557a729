from __future__ import annotations

from collections import deque
from contextlib import suppress
from time import monotonic_ns, time_ns

from ._clocks import MS, true_monotonic_ns, true_time_ns
from ._lane import Lane
from ._last_id import ATOMIC, NO_ID, LastId
from ._settings import Settings

_MAX_BATCH = 4096
_BUSY_BATCH = 8
_LONGEST_LOOK_BACK = 10 * MS
_FIRST_ASK = 100 * MS
_REST = 100 * MS
_FOREVER = 1 << 62
_NEVER_CALLED = -1
_NO_STOCK: tuple[deque[int], int, int] = (deque(), -_FOREVER, NO_ID)


class Supply:
    """The IDs that need no request: those prefetched, and those of the lane.

    Threads share it without a lock. What must change together is replaced in one assignment, so
    an exception at any point can only waste IDs. Times are monotonic nanoseconds.
    """

    def __init__(self, settings: Settings, last: LastId) -> None:
        self._settings = settings
        self._max_age = round(min(settings.max_age * 1e9, _FOREVER))
        self._max_drift = max(self._max_age, 2 * MS)
        self._uses_lanes = ATOMIC and settings.max_age > 0
        self._stock = _NO_STOCK  # the prefetched IDs, when they go stale, and their highest
        self._batch = 1
        self._rest_until = 0
        self._back_ms = 0  # until the first burst, IDs are of the present tick
        # The lane holds the last ID, so that forgetting that ID always ends the lane.
        self._lane = Lane("", last, _NEVER_CALLED, 0, _FOREVER)

    @property
    def last(self) -> LastId:
        return self._lane.last

    def draw(self) -> int | None:
        """Return a prefetched ID, or else one from the lane, or else None."""
        # These clocks are cheaper to read than the true ones. If a test has faked them, they fit
        # neither the stock nor the lane's skew, and the true ones are read after all.
        now = monotonic_ns()
        ids, stale_at, highest = self._stock
        lane = self._lane
        if ids and 0 < stale_at - now <= self._max_age and lane.last.cell[0] == highest:
            try:
                return ids.popleft()
            except IndexError:
                pass  # another thread took the last one
        if not self._uses_lanes:
            return None
        wall = time_ns()
        if abs(wall - now - lane.skew) > self._max_drift or lane.born == _NEVER_CALLED:
            now, wall = self._check_clocks()
            lane = self._lane
        now_ms = wall // MS
        if now >= lane.due:
            lane.tend(now, now_ms)
        if self._rest_until <= now < stale_at and self._batch > _BUSY_BATCH:
            return None
        drawn = lane.draw(now_ms, self._back_ms)
        if drawn is None and lane.is_valid(now_ms):
            self._back_ms = min(self._max_age, _LONGEST_LOOK_BACK) // MS
        # If another thread has given the lane up meanwhile, its return may not cover this ID.
        return drawn if lane is self._lane else None

    def has_lane(self) -> bool:
        return not self._lane.has_ended(true_time_ns() // MS)

    def is_resting(self) -> bool:
        return true_monotonic_ns() < self._rest_until

    def rest(self) -> None:
        """Rely on the lane alone for a while."""
        self._rest_until = true_monotonic_ns() + _REST

    def pop_prefetched(self) -> int | None:
        """Return a prefetched ID, if there is a fresh one."""
        ids, stale_at, highest = self._stock
        if true_monotonic_ns() < stale_at and self.last.cell[0] == highest and ids:
            with suppress(IndexError):
                return ids.popleft()
        return None

    def next_batch(self) -> int:
        """Return how many IDs to prefetch, now that there are none."""
        stale_for = true_monotonic_ns() - self._stock[1]
        if stale_for < 0:
            return min(self._batch * 2, _MAX_BATCH)
        return max(self._batch // 2, 1) if stale_for < self._max_age else 1

    def note(self, ids: list[int]) -> bool:
        """Take note of a reply's IDs, and return whether they all lie above the last ID."""
        self._stock = _NO_STOCK
        return self.last.raise_to(ids[-1]) < ids[0]

    def restock(self, ids: list[int], batch: int) -> None:
        """Keep all but the first ID of the reply to a request for `batch` IDs."""
        spare = ids[1:] if self.note(ids) else []
        self._batch = batch
        self._stock = (deque(spare), true_monotonic_ns() + self._max_age, ids[-1])

    def forget_last(self) -> None:
        """Accept lower IDs from now on."""
        self._stock = _NO_STOCK
        lane = self._lane
        self._give_up(LastId(), lane.born, lane.skew, lane.born + _FIRST_ASK)

    def clear(self, *, hand_back: bool) -> None:
        """Drop everything but the last ID."""
        self._stock = _NO_STOCK
        lane = self._lane
        self._lane = Lane("", lane.last, _NEVER_CALLED, 0, _FOREVER)
        lane.close(hand_back=hand_back)

    def _check_clocks(self) -> tuple[int, int]:
        """Start afresh on the first call, or if the clock has stepped. Return both clocks."""
        lane = self._lane
        now = true_monotonic_ns()  # this thread may have been paused between its first readings
        skew = true_time_ns() - now
        if lane.born == _NEVER_CALLED:
            self._give_up(lane.last, now, skew, now + _FIRST_ASK)
        elif abs(skew - lane.skew) > self._max_drift:
            self._give_up(lane.last, lane.born, skew, now)
        return now, now + skew

    def _give_up(self, last: LastId, born: int, skew: int, due: int) -> None:
        lane = self._lane
        self._lane = Lane(self._settings.path, last, born, skew, due)
        lane.close(hand_back=True)
