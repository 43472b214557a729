"""IDs as they arrive from outside, for the frameworks."""

from __future__ import annotations

import re
import reprlib
from decimal import Decimal

ID_PATTERN = "^[0-9]{1,20}$"

_FIRST_ROUNDED = 1 << 53  # It is also what 2**53 + 1 becomes as a float.


def parse_id(value: object) -> int:
    """Return the ID in an int or a decimal string. Anything else is a ValueError."""
    refuse_rounded(value)
    if isinstance(value, str) and re.fullmatch(ID_PATTERN, value.strip()):
        value = int(value.strip())
    if isinstance(value, bool) or not isinstance(value, int):
        raise ValueError(f"{reprlib.repr(value)} is not an ID, which has 1 to 20 decimal digits")
    if not 0 <= value < 1 << 64:
        raise ValueError("an ID is from 0 to 2**64 - 1")
    return value


def refuse_rounded(value: object) -> None:
    """Raise a ValueError for a number that has lost digits, and so may be another row's ID.

    That is a float from 2**53 up, or one written out as a spreadsheet does, such as 2.596E+17.
    """
    if isinstance(value, float):
        rounded = abs(value) >= _FIRST_ROUNDED
    elif isinstance(value, (str, Decimal)):
        rounded = bool(re.fullmatch(r"\s*[0-9][0-9.,]*[eE]\+?[0-9]+\s*", str(value)))
    else:
        return
    if rounded:
        raise ValueError(
            f"{reprlib.repr(value)} may have been rounded; send an ID as a string of digits, "
            "and keep it as text in a spreadsheet"
        )
