"""A fake for tests, which needs no daemon."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from . import _base, _random_values
from ._calls import Call
from ._declaration import read_declaration
from ._errors import Error
from ._fake_values import FakeValues
from ._layout import Layout
from ._session import Session
from ._supply import Supply

__all__ = ["Fake", "fake"]

_lock = threading.RLock()  # one for all fakes, since they share the record of what is used


class Fake:
    """What answers in place of the daemon. `fake()` makes one."""

    def __init__(self, layout: Layout, values: FakeValues) -> None:
        self.layout = layout
        self._values = values
        self._error: Error | None = None

    def fail(self, error: Error | None) -> None:
        """Make every call that needs a daemon raise this error at once, until `fail(None)`."""
        if error is not None and not isinstance(error, Error):
            raise TypeError(f"give an error such as idgen.ConnectError('down'), not {error!r}")
        self._error = error

    async def _run(self, call: Call, _caller: object) -> list[Any]:
        if self._error:
            raise self._error.with_traceback(None)
        with _lock:
            return self._values.answer(call)


@contextmanager
def fake(
    layout: Layout | str = "thread", *, declaration: str | os.PathLike[str] | None = None
) -> Iterator[Fake]:
    """Answer the calls of every client in this process, and of `idgen.next_id`, from memory.

    IDs carry the present time, faked or not, and rise unless it goes back. They and keys are unique
    only within this process.

    Args:
        layout: The layout of the IDs.
        declaration: The file that `idgen apply` reads, which says what sequences and pools there
            are. Without one they all exist, and each sequence or scope counts from 1.
    """
    layout = layout if isinstance(layout, Layout) else Layout(layout)
    values = FakeValues(layout, None if declaration is None else read_declaration(declaration))
    stand_in = Fake(layout, values)
    # Patching keeps the fake out of the path of a real call. With an empty supply, a client
    # leaves its lane and its prefetched IDs alone, and takes every call to its session.
    empty_supply = mock.patch.object(Supply, "draw", lambda _supply: None)
    own_random_values = mock.patch.multiple(
        _random_values, true_time_ns=values.time_ns, state=_random_values.State()
    )
    with empty_supply, own_random_values, mock.patch.object(Session, "run", stand_in._run):
        _base.forget_layouts()
        try:
            yield stand_in
        finally:
            _base.forget_layouts()
