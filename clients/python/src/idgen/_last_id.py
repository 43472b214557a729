from __future__ import annotations

import sys
from functools import partial
from heapq import heappushpop

NO_ID = -1

# Whether LastId.raise_to is one indivisible step. That takes CPython's global interpreter lock.
ATOMIC = sys.implementation.name == "cpython" and getattr(sys, "_is_gil_enabled", lambda: True)()


class LastId:
    """The highest ID that a client has had, in `cell[0]`. It never falls.

    `raise_to(id)` returns the lower of the ID and the old value, and keeps the higher. Of all the
    threads that offer one ID, at most one therefore gets back something lower. A heap of one item
    does that in a single call into C, so there is no lock that an exception could leave held.
    """

    def __init__(self) -> None:
        self.cell = [NO_ID]
        self.raise_to = partial(heappushpop, self.cell)
