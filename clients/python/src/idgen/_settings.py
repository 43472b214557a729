from __future__ import annotations

import os

_DEFAULT_SOCKET = "/run/idgen.sock"
_DEFAULT_TIMEOUT = "5s"


class Settings:
    """A client's settings. The environment fills in those that are None."""

    def __init__(self, socket: str | None, timeout: float | None, max_age: float) -> None:
        if timeout is not None and not timeout > 0:
            raise ValueError(f"timeout must be more than 0 seconds, not {timeout}")
        if not max_age >= 0:
            raise ValueError(f"max_age must be 0 seconds or more, not {max_age}")
        self.socket = socket
        self.timeout = timeout
        self.max_age = max_age

    @property
    def path(self) -> str:
        return self.socket or os.environ.get("IDGEN_SOCKET") or _DEFAULT_SOCKET


def default_timeout() -> float:
    """Return the seconds in IDGEN_TIMEOUT."""
    text = os.environ.get("IDGEN_TIMEOUT") or _DEFAULT_TIMEOUT
    number, per_second = (text[:-2], 1000) if text.endswith("ms") else (text[:-1], 1)
    if text.isascii() and text.endswith("s") and all(map(str.isdigit, number.split(".", 1))):
        seconds = float(number) / per_second
        if 0.001 <= seconds <= 86_400:
            return seconds
    raise ValueError(
        f"IDGEN_TIMEOUT must be from 1ms to 86400s, such as 250ms or 1.5s, not {text!r}"
    )
