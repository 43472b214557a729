import json
import os
import subprocess
import sys

from fake_daemon import LANE, PATIENCE, DaemonTestCase

# As in gunicorn with --preload, the library is imported before the standard library is patched.
PROGRAM = """
import json, os, resource, idgen
{patch}
import threading, time

_, most = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 2048), most))
ballast = [os.dup(0) for _ in range(min(most - 100, 1100))]  # too high for select(2)
ids, beats = [], 0

def draw():
    for _ in range(15):
        ids.append(idgen.next_id())
        time.sleep(0.01)

threads = [threading.Thread(target=draw) for _ in range(8)]
for thread in threads:
    thread.start()
while not ids and any(thread.is_alive() for thread in threads):
    beats += 1
    time.sleep(0.001)
for thread in threads:
    thread.join()
print(json.dumps([ids, beats]))
"""


class GreenThreadsTest(DaemonTestCase):
    def check(self, patch):
        self.daemon.lane_width = 8
        self.daemon.delay = 0.1  # the main thread beats meanwhile, unless the client blocks it
        output = subprocess.check_output(
            [
                os.environ.get("GREEN_PYTHON", sys.executable),
                "-Wignore",
                "-c",
                PROGRAM.format(patch=patch),
            ],
            env={**os.environ, "IDGEN_SOCKET": self.path, "IDGEN_TIMEOUT": f"{PATIENCE}s"},
            stdin=subprocess.DEVNULL,
            timeout=PATIENCE,
        )
        ids, beats = json.loads(output)
        self.assertEqual(len(set(ids)), 120)
        self.assertGreater(beats, 1)
        self.assertIn(LANE, self.daemon.ops)

    def test_eventlet(self):
        self.check("import eventlet; eventlet.monkey_patch()")

    def test_gevent(self):
        self.check("from gevent import monkey; monkey.patch_all()")
