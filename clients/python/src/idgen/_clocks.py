"""The machine's clocks, also while a test has frozen or moved Python's.

With faked time no deadline would ever come, and values would carry a time that has not been.
"""

from __future__ import annotations

import sys
import time
from functools import partial

MS = 1_000_000

if hasattr(time, "clock_gettime_ns"):
    # freezegun and time-machine 2 replace time.monotonic_ns, which reads this same clock.
    _MONOTONIC = getattr(time, "CLOCK_UPTIME_RAW", time.CLOCK_MONOTONIC)
    monotonic_ns = partial(time.clock_gettime_ns, _MONOTONIC)
    time_ns = partial(time.clock_gettime_ns, time.CLOCK_REALTIME)
else:  # Windows
    monotonic_ns = partial(time.monotonic_ns)
    time_ns = partial(time.time_ns)


def true_time_ns() -> int:
    """Like `time_ns`, which time-machine does fake. A lane takes that for a step of the clock."""
    hatch = getattr(sys.modules.get("time_machine"), "escape_hatch", None)
    now: int = hatch.time.time_ns() if hatch and hatch.is_travelling() else time_ns()
    return now


def monotonic() -> float:
    return monotonic_ns() / 1e9
