"""Enough of a daemon for what the conformance suite cannot ask a driver to do."""

import contextlib
import os
import socketserver
import struct
import tempfile
import threading
import unittest

PATIENCE = 60  # seconds; only a failing test waits this long


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        daemon = self.server
        with daemon.lock:
            daemon.connections += 1
        with contextlib.suppress(ConnectionError):
            while header := self.rfile.read(8):
                _, op, size, count = struct.unpack(">BBHI", header)
                self.rfile.read(size)
                status, body = daemon.reply(op, count)
                daemon.asked.release()
                daemon.answering.wait()
                self.wfile.write(struct.pack(">BBHI", 0xD1, status, 0, len(body)) + body)


class FakeDaemon(socketserver.ThreadingUnixStreamServer):
    """Counts from 1. Replies are held back while `answering` is clear."""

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

    def reply(self, op, count):
        self.ops.append(op)
        if op in self.replies:
            return self.replies[op]
        with self.lock:
            self.issued += count
            return 0, struct.pack(">QII", self.issued - count + 1, count, 1)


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

    def await_request(self):
        self.assertTrue(self.daemon.asked.acquire(timeout=PATIENCE))
