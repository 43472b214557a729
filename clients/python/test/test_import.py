import os
import subprocess
import sys
import unittest

from fake_daemon import PATIENCE, DaemonTestCase

import idgen

SLOW_TO_LOAD = {
    *("asyncio", "dataclasses", "datetime", "enum", "hashlib", "inspect", "random", "re"),
    *("socket", "threading", "typing", "uuid"),
}

WITHOUT_WHAT_WINDOWS_LACKS = """
import _socket, asyncio, os, random, select, socket, time, unittest.mock
loop = asyncio.new_event_loop()  # Windows has its own way to make one
del os.register_at_fork, os.fork, select.poll, socket.AF_UNIX, _socket.AF_UNIX
for name in dir(time):
    if name.lower().startswith("clock_"):
        delattr(time, name)

import idgen, idgen.public, idgen.testing

with idgen.testing.fake():
    id = idgen.next_id()
    print(loop.run_until_complete(idgen.AsyncClient().next()) > id)
print(abs(idgen.Layout().decode(id).time.timestamp() - time.time()) < 60)
print(idgen.public.PublicIds("user", [bytes(range(32)).hex()]).encode(1))
client = idgen.Client()
print(client.uuid4().version, client.uuid7().version, len(client.object_id()), len(client.token()))
try:
    client.next()
except idgen.UnsupportedError as error:
    print(error)
"""


def run(program, socket):
    # Without site, nothing that is installed beside the interpreter loads modules of its own.
    command = [sys.executable, "-S", "-c", program]
    env = {**os.environ, "IDGEN_SOCKET": socket, "IDGEN_TIMEOUT": f"{PATIENCE}s"}
    return subprocess.check_output(command, env=env, text=True, timeout=PATIENCE)


class ImportTest(DaemonTestCase):
    def test_the_import_and_a_first_id_load_nothing_slow(self):
        program = "import idgen, sys; print(idgen.next_id(), *sys.modules)"
        id, *modules = run(program, self.path).split()
        self.assertEqual((id, SLOW_TO_LOAD.intersection(modules)), ("1", set()))

    def test_what_needs_no_daemon_works_without_what_windows_lacks(self):
        self.assertEqual(
            run(WITHOUT_WHAT_WINDOWS_LACKS, self.path).splitlines(),
            [
                "True",
                "True",
                "user_3effpnk8s1mcewvtb7efwb58e2",
                "4 7 24 32",
                "UNSUPPORTED: the daemon needs Linux or macOS; in tests, use idgen.testing.fake()",
            ],
        )


class NamesTest(unittest.TestCase):
    def test_every_public_name_loads(self):
        for name in idgen.__all__:
            self.assertEqual(getattr(idgen, name).__name__, name)
            self.assertIn(name, dir(idgen))
        self.assertFalse(hasattr(idgen, "Absent"))
