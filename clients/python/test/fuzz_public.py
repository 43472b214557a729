"""Fuzzes the parser of public IDs: it accepts only what it would write. Run `make fuzz`."""

import contextlib
import sys

import atheris

with atheris.instrument_imports():
    from idgen.public import PublicIdError, PublicIds

USERS = PublicIds("user", ["00" * 32])
VALID = USERS.encode(1)


def check(data):
    provider = atheris.FuzzedDataProvider(data)
    start, end = (provider.ConsumeIntInRange(0, len(VALID)) for _ in range(2))
    text = VALID[:start] + provider.ConsumeUnicode(100) + VALID[end:]
    with contextlib.suppress(PublicIdError):
        assert (USERS.decode(text), text) == (1, VALID)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
