"""The machine's clocks, also while a test has faked Python's with freezegun or time-machine.

With faked time no deadline would ever come, and values would carry a time that has not been.
"""

from __future__ import annotations

import sys
import time
from functools import partial

MS = 1_000_000

if hasattr(time, "clock_gettime_ns"):
    # This is the clock that time.monotonic_ns reads, on macOS and elsewhere.
    _MONOTONIC = getattr(time, "CLOCK_UPTIME_RAW", time.CLOCK_MONOTONIC)
    true_monotonic_ns = partial(time.clock_gettime_ns, _MONOTONIC)
    _wall_ns = partial(time.clock_gettime_ns, time.CLOCK_REALTIME)
else:  # Windows
    true_monotonic_ns = partial(time.monotonic_ns)
    _wall_ns = partial(time.time_ns)


def true_monotonic() -> float:
    return true_monotonic_ns() / 1e9


def true_time_ns() -> int:
    if "time_machine" in sys.modules:  # which fakes every way to read the wall clock but its own
        hatch = getattr(sys.modules["time_machine"], "escape_hatch", None)
        if hatch and hatch.is_travelling():
            return int(hatch.time.time_ns())
    return _wall_ns()
