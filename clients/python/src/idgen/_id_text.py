"""IDs as they arrive from outside, for the frameworks."""

from __future__ import annotations

import re
import reprlib

ID_PATTERN = "^[0-9]{1,20}$"


def parse_id(value: object) -> int:
    """Return the ID in an int or a decimal string. Anything else is a ValueError."""
    if isinstance(value, str) and re.fullmatch(ID_PATTERN, value.strip()):
        value = int(value.strip())
    if isinstance(value, float):
        raise ValueError(f"{value!r} may have been rounded; send an ID as a string of digits")
    if isinstance(value, bool) or not isinstance(value, int):
        raise ValueError(f"{reprlib.repr(value)} is not an ID, which has 1 to 20 decimal digits")
    if not 0 <= value < 1 << 64:
        raise ValueError("an ID is from 0 to 2**64 - 1")
    return value
