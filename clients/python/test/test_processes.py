import asyncio
import ctypes
import json
import multiprocessing
import os
import subprocess
import sys

from fake_daemon import PATIENCE, DaemonTestCase

import idgen


def random_parts():
    """Return what no two processes may share, whatever the time."""
    maker = idgen.Client()
    return [maker.object_id()[8:], str(maker.uuid4()), maker.uuid7().hex[16:], maker.token()]


def draw(client):
    if isinstance(client, idgen.Client):
        return [client.next() for _ in range(100)] + random_parts()

    async def ids():
        return [await client.next() for _ in range(100)] + random_parts()

    return asyncio.run(ids())


def report(client, pipe):
    pipe.send(draw(client))


def draw_in_child(method, client):
    reader, writer = multiprocessing.Pipe(duplex=False)
    if method == "c":  # as uWSGI forks: Python's hooks do not run
        if ctypes.PyDLL(None).fork() == 0:
            report(client, writer)
            os._exit(0)
    else:
        multiprocessing.get_context(method).Process(target=report, args=[client, writer]).start()
    writer.close()
    return reader.recv()


def family(method, path):
    ids = []
    for kind in idgen.Client, idgen.AsyncClient:
        client = kind(path, timeout=PATIENCE, max_age=3600)
        ids += draw(client)  # leaves IDs prefetched
        ids += draw_in_child(method, client) + draw_in_child(method, client)
        ids += draw(client)
    return ids


class ProcessesTest(DaemonTestCase):
    def test_children_repeat_nothing(self):
        for method in "fork", "forkserver", "spawn", "c":
            with self.subTest(method):
                self.daemon.connections = 0
                # A process of its own, since this one has the fake daemon's threads.
                command = [sys.executable, __file__, method, self.path]
                ids = json.loads(subprocess.check_output(command, timeout=PATIENCE))
                self.assertEqual(len(set(ids)), 8 * 104)
                self.assertEqual(self.daemon.connections, 6, "one for each parent and child")


if __name__ == "__main__":
    idgen._supply._FIRST_ASK = float("inf")  # a lane would add to the connections
    print(json.dumps(family(*sys.argv[1:])))
