from __future__ import annotations

import contextlib
import errno
import select
import socket

from . import _wire
from ._errors import ConnectError

# A program that embeds Python may not ignore SIGPIPE as the interpreter does.
_SEND_FLAGS = getattr(socket, "MSG_NOSIGNAL", 0)

_LIKELY_CAUSES: dict[int | None, str] = {
    errno.ENOENT: "is the daemon running? If it listens elsewhere, set IDGEN_SOCKET",
    errno.ECONNREFUSED: "nothing listens there; is the daemon running?",
    errno.EACCES: "this user may not use it; see the daemon's --socket-mode and --socket-group",
    errno.EAGAIN: "the daemon is not accepting connections; is it paused or overloaded?",
}


class Connection:
    """A non-blocking socket with at most one request outstanding."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._received = bytearray()
        try:
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.setblocking(False)
            self._socket.connect(path)  # a Unix socket connects or fails at once
        except OSError as error:
            self.close()
            cause = _LIKELY_CAUSES.get(error.errno, "check the path, which IDGEN_SOCKET sets")
            raise ConnectError(
                f"cannot connect to idgen at {path}: {error.strerror or error} ({cause})"
            ) from error

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, frame: bytes) -> None:
        # A daemon that hangs up may first have said why, so leave the failure to receive().
        with contextlib.suppress(OSError):
            self._socket.sendall(frame, _SEND_FLAGS)

    def wait(self, timeout: float) -> None:
        """Block until there is something to receive, or for `timeout` seconds."""
        poller = select.poll()  # select() fails on descriptors above 1023
        poller.register(self._socket, select.POLLIN)
        poller.poll(timeout * 1000)

    def receive(self) -> tuple[int, bytes] | None:
        """Return the reply's status and body, or None if it is not all here yet."""
        try:
            chunk = self._socket.recv(65_536)
        except BlockingIOError:
            return None
        except OSError:
            chunk = b""
        if not chunk:
            raise ConnectError(f"idgen at {self.path} closed the connection; see the daemon's log")
        self._received += chunk
        reply = _wire.reply(self._received)
        if reply:
            self._received.clear()
        return reply

    def close(self) -> None:
        # Never shutdown(): after a fork, that would cut off the parent too.
        if hasattr(self, "_socket"):  # absent if the process was out of descriptors
            self._socket.close()

    __del__ = close
