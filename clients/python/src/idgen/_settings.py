from __future__ import annotations

import os
import re
from dataclasses import dataclass

_DEFAULT_SOCKET = "/run/idgen.sock"
_DEFAULT_TIMEOUT = "5s"


@dataclass(frozen=True)
class Settings:
    """A client's settings. The environment fills in those that are None."""

    socket: str | None
    timeout: float | None
    max_age: float

    def __post_init__(self) -> None:
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"timeout must be more than 0 seconds, not {self.timeout}")
        if not self.max_age >= 0:
            raise ValueError(f"max_age must be 0 seconds or more, not {self.max_age}")

    @property
    def path(self) -> str:
        return self.socket or os.environ.get("IDGEN_SOCKET") or _DEFAULT_SOCKET


def default_timeout() -> float:
    """Return the seconds in IDGEN_TIMEOUT."""
    text = os.environ.get("IDGEN_TIMEOUT") or _DEFAULT_TIMEOUT
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)(ms|s)", text)
    if match:
        seconds = float(match[1]) / (1000 if match[2] == "ms" else 1)
        if 0.001 <= seconds <= 86_400:
            return seconds
    raise ValueError(
        f"IDGEN_TIMEOUT must be from 1ms to 86400s, such as 250ms or 1.5s, not {text!r}"
    )
