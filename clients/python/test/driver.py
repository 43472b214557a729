"""The driver that daemon/test/conformance/README.md describes."""

import asyncio
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import idgen
from idgen import _clocks, _supply


def unix_ms(moment):
    return round(moment.timestamp() * 1000) if moment else 0


def each(form):
    return lambda items: [form(item) for item in items]


def one(id):
    return [id]


def fields(decoded):
    return [unix_ms(decoded.time), *(f"{name}={value}" for name, value in decoded.fields.items())]


def moment(ms):
    return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(milliseconds=int(ms))


def use(layout, command, *words):
    if command == "decode":
        return fields(layout.decode(int(*words)))
    return list(layout.bounds(*map(moment, words)))


def offline(text, epoch_ms, tick_ms, unsigned, *command):
    layout = idgen.Layout(
        text.replace("_", " "),
        epoch=None if epoch_ms == "-" else moment(epoch_ms),
        tick=None if tick_ms == "-" else timedelta(milliseconds=int(tick_ms)),
        unsigned=unsigned == "true",
    )
    return use(layout, *command)


def settings(timeout_ms, max_age_ms, socket=None):
    return {"socket": socket, "timeout": int(timeout_ms) / 1000, "max_age": int(max_age_ms) / 1000}


def shift_clock(offset_ms):
    _clocks._wall_ns = _supply.time_ns = lambda: time.time_ns() + int(offset_ms) * 1_000_000
    return []


# Each command's call, and how its result is printed.
CALLS = {
    "next": (lambda c: c.next(), one),
    "after": (lambda c, id: c.after(int(id)), one),
    "take": (lambda c, n: c.take(int(n)), list),
    "shard": (lambda c, shard, n: c.shard_ids(int(shard), int(n)), list),
    "sequence": (lambda c, name, n: c.sequence(name, int(n)), list),
    "scoped": (lambda c, name, scope, n: c.sequence(name, int(n), scope=scope), list),
    "keys": (lambda c, pool, n: c.keys(pool, int(n)), each(lambda k: f"{k}@{unix_ms(k.expires)}")),
    "uuid4": (lambda c, n: c.uuid4s(int(n)), list),
    "uuid7": (lambda c, n: c.uuid7s(int(n)), list),
    "objectid": (lambda c, n: c.object_ids(int(n)), list),
    "tokens": (
        lambda c, n, length, name: c.tokens(
            int(n), length=int(length), alphabet=None if name == "-" else name
        ),
        list,
    ),
    "info": (lambda c: c.info(), lambda info: ["\t".join(map("=".join, info.raw.items()))]),
    "decode": (lambda c, id: c.decode(int(id)), fields),
}

KINDS = {
    idgen.BadRequestError: "BAD_REQUEST",
    idgen.UnsupportedError: "UNSUPPORTED",
    idgen.NotFoundError: "NOT_FOUND",
    idgen.NoLeaseError: "NO_LEASE",
    idgen.ClockError: "CLOCK",
    idgen.BusyError: "BUSY",
    idgen.StoreError: "STORE",
    idgen.ExhaustedError: "EXHAUSTED",
    idgen.BlockedError: "BLOCKED",
    idgen.ConnectError: "CONNECTION",
    idgen.DeadlineError: "TIMEOUT",
    idgen.ProtocolError: "PROTOCOL",
    ValueError: "ARGUMENT",
}


def print_values(values):
    print(" ".join(["ok", *map(str, values)]), flush=True)


def print_error(error):
    print("error", KINDS.get(type(error)) or error.code, *str(error).split(), flush=True)


def joined(lists):
    return [word for values in lists for word in ["/", *values]][1:]


class Blocking:
    def __init__(self):
        self.client = idgen.Client()

    def main(self):
        for line in sys.stdin:
            self.answer(*line.rstrip("\n").split(" "))

    def answer(self, command, *words):
        if command == "fork":
            if pid := os.fork():
                os.waitpid(pid, 0)
                return
            self.answer(*words)
            os._exit(0)
        try:
            print_values(self.run(command, *words))
        except (idgen.Error, ValueError) as error:
            print_error(error)

    def run(self, command, *words):
        if command == "repeat":
            return [value for _ in range(int(words[0])) for value in self.run(*words[1:])]
        if command == "parallel":
            with ThreadPoolExecutor(int(words[0])) as pool:
                return joined(pool.map(lambda _: self.run(*words[1:]), range(int(words[0]))))
        if command == "background":
            threading.Thread(target=self.run, args=words, daemon=True).start()
            return []
        if command == "clock":
            return shift_clock(*words)
        if command == "layout":
            return offline(*words)
        if command == "bounds":
            return use(self.client.layout(), command, *words)
        if command == "open":
            self.client.close()
            self.client = idgen.Client(**settings(*words))
            return []
        call, show = CALLS[command]
        return show(call(self.client, *words))


class Async:
    def __init__(self):
        self.client = idgen.AsyncClient()
        self.background = []

    async def main(self):
        while line := await asyncio.to_thread(sys.stdin.readline):
            try:
                print_values(await self.run(*line.rstrip("\n").split(" ")))
            except (idgen.Error, ValueError) as error:
                print_error(error)

    async def run(self, command, *words):
        if command == "repeat":
            return [value for _ in range(int(words[0])) for value in await self.run(*words[1:])]
        if command == "parallel":
            return joined(
                await asyncio.gather(*(self.run(*words[1:]) for _ in range(int(words[0]))))
            )
        if command == "background":
            self.background.append(asyncio.gather(self.run(*words), return_exceptions=True))
            return []
        if command == "clock":
            return shift_clock(*words)
        if command == "layout":
            return offline(*words)
        if command == "bounds":
            return use(await self.client.layout(), command, *words)
        if command == "open":
            await self.client.aclose()
            self.client = idgen.AsyncClient(**settings(*words))
            return []
        call, show = CALLS[command]
        return show(await call(self.client, *words))


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    if sys.argv[1:] == ["async"]:
        asyncio.run(Async().main())
    else:
        Blocking().main()
