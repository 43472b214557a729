"""Enough of a daemon for what the conformance suite cannot ask a driver to do."""

import contextlib
import os
import socketserver
import struct
import tempfile
import threading
import time
import unittest
from unittest import mock

PATIENCE = 60  # seconds; only a failing test waits this long
IDS = 2
SHARD_IDS = 3
SEQUENCE = 4
LANE = 10
ONE_VALUE = 0, struct.pack(">QII", 7, 1, 1)  # a reply
HOUR_MS = 3_600_000


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        daemon = self.server
        with daemon.lock:
            daemon.connections += 1
        with contextlib.suppress(ConnectionError):
            while header := self.rfile.read(8):
                _, op, size, count = struct.unpack(">BBHI", header)
                status, body = daemon.reply(op, count, self.rfile.read(size))
                daemon.asked.release()
                daemon.answering.wait()
                if daemon.delay:
                    time.sleep(daemon.delay)
                self.wfile.write(struct.pack(">BBHI", 0xD1, status, 0, len(body)) + body)


class FakeDaemon(socketserver.ThreadingUnixStreamServer):
    """Counts from 1. Replies are held back while `answering` is clear.

    A lane is the next `lane_width` numbers, in one tick of two hours, and is due again at once.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, path):
        super().__init__(path, Handler)
        self.lock = threading.Lock()
        self.asked = threading.Semaphore(0)
        self.answering = threading.Event()
        self.answering.set()
        self.replies = {}  # by op
        self.ops = []  # of each request
        self.connections = 0
        self.issued = 0
        self.delay = 0
        self.lane_width = 0  # none are granted
        self.returned = []  # the last ID of each lane that was returned

    def reply(self, op, count, body):
        self.ops.append(op)
        if op in self.replies:
            return self.replies[op]
        with self.lock:
            if op == LANE:
                return self.lane(body)
            if op == IDS:
                self.issued = max(self.issued, int.from_bytes(body, "big"))
            self.issued += count
            return 0, struct.pack(">QII", self.issued - count + 1, count, 1)

    def lane(self, body):
        number = int.from_bytes(body[:8], "big")
        if len(body) == 8:
            self.returned.append(number)
            return 0, b""
        if not self.lane_width:
            return 2, b"no lanes"
        first = self.issued + 1
        self.issued += self.lane_width
        times = number - HOUR_MS, number + HOUR_MS
        lane = first, 2**40, *times, 1, 2 * HOUR_MS, 0, self.lane_width, 0
        return 0, struct.pack(">QQQQIIIHH", *lane)


class DaemonTestCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = os.path.join(folder.name, "idgen.sock")
        self.daemon = FakeDaemon(self.path)
        threading.Thread(target=self.daemon.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(self.daemon.server_close)
        self.addCleanup(self.daemon.shutdown)
        self.addCleanup(self.daemon.answering.set)
        # Whether a client asks for a lane must not depend on how fast a test runs.
        self.patch("idgen._supply._FIRST_ASK", float("inf"))

    def patch(self, name, value):
        patcher = mock.patch(name, value)
        patcher.start()
        self.addCleanup(patcher.stop)

    def grant_lanes(self, width):
        self.daemon.lane_width = width
        self.patch("idgen._supply._FIRST_ASK", 0)

    def await_request(self):
        self.assertTrue(self.daemon.asked.acquire(timeout=PATIENCE))
