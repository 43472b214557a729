from __future__ import annotations

import _socket  # all that is needed of socket, which takes half as long to load as this package
import errno

from . import _wire
from ._errors import ConnectError, refusal_named
from ._last_id import NO_ID

# A program that embeds Python may not ignore SIGPIPE as the interpreter does.
_SEND_FLAGS = getattr(_socket, "MSG_NOSIGNAL", 0)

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
        self.reply_due = False
        self.highest_id = NO_ID  # of its replies to IDS
        self._received = bytearray()
        if not hasattr(_socket, "AF_UNIX"):
            message = "the daemon needs Linux or macOS; in tests, use idgen.testing.fake()"
            raise refusal_named("UNSUPPORTED", message)
        try:
            self._socket = _socket.socket(_socket.AF_UNIX)
            self._socket.setblocking(False)
            self._socket.connect(path)  # a Unix socket connects or fails at once
        except OSError as error:
            self.close()
            if _is_interruption(error):
                raise
            cause = _LIKELY_CAUSES.get(error.errno, "check the path, which IDGEN_SOCKET sets")
            raise ConnectError(
                f"cannot connect to idgen at {path}: {error.strerror or error} ({cause})"
            ) from error

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, frame: bytes) -> None:
        self.reply_due = True
        try:
            self._socket.sendall(frame, _SEND_FLAGS)
        except OSError as error:
            # A daemon that hangs up may first have said why, so leave the failure to read().
            if _is_interruption(error):
                raise

    def read(self, size: int) -> bytes | None:
        """Return the bytes that have arrived, None if there are none yet, or b"" at the end."""
        try:
            return self._socket.recv(size)
        except OSError as error:
            if _is_interruption(error):
                raise
            return None if error.errno == errno.EAGAIN else b""

    def receive(self) -> tuple[int, bytes] | None:
        """Return the reply's status and body, or None if it is not all here yet."""
        chunk = self.read(65_536)
        if chunk is None:
            return None
        if not chunk:
            raise ConnectError(f"idgen at {self.path} closed the connection; see the daemon's log")
        self._received += chunk
        reply = _wire.reply(self._received)
        if reply:
            self._received.clear()
            self.reply_due = False
        return reply

    def close(self) -> None:
        # Never shutdown(): after a fork, that would cut off the parent too.
        if hasattr(self, "_socket"):  # absent if the process was out of descriptors
            self._socket.close()

    def __del__(self) -> None:
        self.close()


def _is_interruption(error: OSError) -> bool:
    """Whether this is a signal handler's TimeoutError. A non-blocking socket raises none."""
    return isinstance(error, TimeoutError)
