"""Runs a function once a module is loaded, without being the one that loads it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any


class OnImport:
    """A finder for sys.meta_path, which leaves the finding and loading to the others."""

    def __init__(self, callbacks: dict[str, Callable[[Any], None]]) -> None:
        self._waiting = dict(callbacks)

    def install(self) -> None:
        """Call the function of each module that is loaded, and of the others when they are."""
        sys.meta_path.insert(0, self)
        for name in self._waiting.keys() & sys.modules.keys():
            self._waiting.pop(name)(sys.modules[name])

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self._waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                self._watch(spec.loader)
                return spec
        return None

    def _watch(self, loader: Any) -> None:
        load = loader.exec_module

        def load_and_call(module: Any) -> None:
            load(module)
            if callback := self._waiting.pop(module.__name__, None):
                callback(module)

        loader.exec_module = load_and_call
