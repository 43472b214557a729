"""Public IDs: an ID in a keyed disguise, such as user_3effpnk8s1mcewvtb7efwb58e2.

They are made and read in this process, with no daemon. docs/public-ids.md has the construction.
"""

from __future__ import annotations

import hmac
import operator
import os
import re
from collections.abc import Iterable

__all__ = [
    "KeysError",
    "MalformedError",
    "PublicIdError",
    "PublicIds",
    "WrongPrefixError",
    "WrongTagError",
]

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_TO_INT_DIGITS = str.maketrans(_ALPHABET, "0123456789abcdefghijklmnopqrstuv")
_PREFIX = "[a-z](?:[a-z_]{0,61}[a-z])?"
_PUBLIC_ID = re.compile(f"({_PREFIX})_([0-7][{_ALPHABET}]{{25}})")
_KEYS_VARIABLE = "IDGEN_PUBLIC_KEYS"


class PublicIdError(ValueError):
    """The text is not a public ID of this codec. Show a visitor one 404 for every subclass."""


class MalformedError(PublicIdError):
    """The text does not have the form of a public ID."""


class WrongPrefixError(PublicIdError):
    """The text has another prefix, as when an order's ID is given for a user's."""


class WrongTagError(PublicIdError):
    """None of the keys made the text: it is mistyped or forged, or its key was dropped."""


class KeysError(RuntimeError):
    """The keys are missing or bad. This is no ValueError, which frameworks turn into a 404."""


class _Key(bytes):
    """A key that stays out of the error reports that list local variables."""

    def __repr__(self) -> str:
        return "<key>"


class PublicIds:
    """Turns IDs into public IDs with one prefix, and back. Threads may share it."""

    def __init__(self, prefix: str, keys: Iterable[str] | str | None = None) -> None:
        """Make a codec.

        Args:
            prefix: 1 to 63 lower-case ASCII letters and underscores, with a letter at each end.
            keys: Keys of 64 hex digits each. The first encodes, and all decode. By default they
                are read at first use from IDGEN_PUBLIC_KEYS, separated by commas or white space.
        """
        if not isinstance(prefix, str) or not re.fullmatch(_PREFIX, prefix):
            # The value is left out, since it is a key if the arguments were swapped.
            raise ValueError(
                "a prefix has 1 to 63 lower-case ASCII letters and underscores, "
                "with a letter at each end, such as line_item"
            )
        self._prefix = prefix
        self._keys = None if keys is None else _parse_keys(keys, "the list of keys")

    @property
    def prefix(self) -> str:
        return self._prefix

    def __repr__(self) -> str:
        return f"PublicIds({self._prefix!r})"

    def encode(self, id: int) -> str:
        """Return the public form of an ID from 0 to 2**64 - 1."""
        key = self._load_keys()[0]
        id = operator.index(id)
        if not 0 <= id < 1 << 64:
            raise ValueError(f"an ID is from 0 to 2**64 - 1, not {id}")
        tag = self._hash(key, b"\x01", id)
        bits = tag << 64 | id ^ self._hash(key, b"\x02", tag)
        digits = [_ALPHABET[bits >> shift & 31] for shift in range(125, -1, -5)]
        return f"{self._prefix}_{''.join(digits)}"

    def decode(self, text: str) -> int:
        """Return the ID in a public ID. Anything else is a PublicIdError."""
        keys = self._load_keys()
        match = _PUBLIC_ID.fullmatch(text) if isinstance(text, str) else None
        if not match:
            raise MalformedError(
                f"that is not a public ID: expected {self._prefix}_ "
                "and 26 lower-case letters and digits"
            )
        if match[1] != self._prefix:
            raise WrongPrefixError(f"the public ID has the prefix {match[1]}, not {self._prefix}")
        tag, body = divmod(int(match[2].translate(_TO_INT_DIGITS), 32), 1 << 64)
        for key in keys:
            id = body ^ self._hash(key, b"\x02", tag)
            expected = self._hash(key, b"\x01", id)
            if hmac.compare_digest(expected.to_bytes(8, "big"), tag.to_bytes(8, "big")):
                return id
        raise WrongTagError("the public ID is mistyped or forged, or was made with another key")

    def _hash(self, key: bytes, purpose: bytes, value: int) -> int:
        message = purpose + self._prefix.encode() + b"\x00" + value.to_bytes(8, "big")
        return int.from_bytes(hmac.digest(key, message, "sha256")[:8], "big")

    def _load_keys(self) -> list[bytes]:
        if self._keys is None:
            self._keys = _parse_keys(os.environ.get(_KEYS_VARIABLE, ""), _KEYS_VARIABLE)
        return self._keys


def _parse_keys(keys: Iterable[str] | str, source: str) -> list[bytes]:
    texts = keys.replace(",", " ").split() if isinstance(keys, str) else list(keys)
    if not texts:
        raise KeysError(f"{source} has no key for public IDs; make one with `idgen public keygen`")
    for position, text in enumerate(texts, 1):
        if not isinstance(text, str) or not re.fullmatch("[0-9a-fA-F]{64}", text):
            raise KeysError(
                f"key {position} in {source} is not 64 hex digits, as `idgen public keygen` prints"
            )
    return [_Key.fromhex(text) for text in texts]
