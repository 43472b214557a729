import os
import pathlib
import pickle
import select
import signal
import threading
import time
from datetime import datetime, timezone
from unittest import mock

from fake_daemon import IDS, ONE_VALUE, PATIENCE, SHARD_IDS, DaemonTestCase

import idgen
from idgen._connection import Connection
from idgen._settings import default_timeout


class ClientTest(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.client = idgen.Client(pathlib.Path(self.path), timeout=PATIENCE)
        self.addCleanup(self.client.close)

    def test_single_values_have_python_types(self):
        self.daemon.replies[5] = 0, (1_798_761_600_266).to_bytes(8, "big") + b"x7-Qa_\n"
        expires = datetime(2027, 1, 1, microsecond=266_000, tzinfo=timezone.utc)
        self.assertEqual(self.client.key("links"), idgen.Key("x7-Qa_", expires))
        self.assertEqual(self.client.next_in_shard(3), 1)
        self.assertEqual(self.client.next_in_sequence("orders"), 2)

    def test_info_is_typed(self):
        lines = "ready=true machine=0 layout=time:37,counter:8 epoch_ms=0 tick_ms=10 unsigned=false"
        self.daemon.replies[1] = 0, lines.replace(" ", "\n").encode()
        info = self.client.info()
        self.assertEqual((info.ready, info.machine, info.unsigned), (True, 0, False))
        self.assertEqual(info.layout, {"time": 37, "counter": 8})
        self.assertEqual(info.tick.total_seconds(), 0.01)

    def test_next_id_can_be_named_by_a_migration(self):
        self.assertEqual(
            (idgen.next_id.__module__, idgen.next_id.__qualname__), ("idgen", "next_id")
        )
        self.patch("idgen._shared", idgen.Client())
        with mock.patch.dict(os.environ, IDGEN_SOCKET=self.path):  # set after the import
            self.assertEqual(idgen.next_id(), 1)

    def test_bad_arguments_are_refused_before_connecting(self):
        for error, call in [
            (ValueError, lambda: self.client.take(-1)),
            (TypeError, lambda: self.client.take(1.5)),
            (ValueError, lambda: self.client.after(-1)),
            (ValueError, lambda: self.client.after(2**64)),
            (TypeError, lambda: self.client.after(float(2**60))),
            (ValueError, lambda: self.client.next_in_shard(2**32)),
            (TypeError, lambda: self.client.next_in_sequence(7)),
            (ValueError, lambda: idgen.Client(timeout=0)),
            (ValueError, lambda: idgen.Client(max_age=float("nan"))),
        ]:
            self.assertRaises(error, call)
        self.assertEqual(self.daemon.connections, 0)

    def test_the_timeout_in_the_environment(self):
        for text, seconds in {"250ms": 0.25, "1.5s": 1.5, "86400s": 86_400, "": 5}.items():
            with mock.patch.dict(os.environ, IDGEN_TIMEOUT=text):
                self.assertEqual(default_timeout(), seconds)
        for text in "s", "ms", "55", ".5s", "5.s", "1.2.3s", " 5s", "1_0s", "infs", "\u0665s":
            with mock.patch.dict(os.environ, IDGEN_TIMEOUT=text):
                self.assertRaisesRegex(ValueError, "IDGEN_TIMEOUT", default_timeout)

    def test_errors_fit_the_builtin_classes_and_survive_pickling(self):
        self.daemon.replies[4] = 3, b"no such sequence"
        with self.assertRaises(idgen.NotFoundError) as caught:
            self.client.next_in_sequence("absent")
        copy = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual(
            (type(copy), str(copy)), (idgen.NotFoundError, "NOT_FOUND: no such sequence")
        )
        with self.assertRaisesRegex(ConnectionError, "absent.*IDGEN_SOCKET"):
            idgen.Client(self.path + ".absent", timeout=0.5).next()
        self.daemon.answering.clear()
        with self.assertRaises(TimeoutError):
            idgen.Client(self.path, timeout=0.05).next()

    def signal_during_request(self, handler):
        def interrupt():
            self.await_request()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        previous = signal.signal(signal.SIGUSR1, handler)
        self.addCleanup(signal.signal, signal.SIGUSR1, previous)
        self.daemon.answering.clear()
        threading.Thread(target=interrupt).start()

    def test_reply_to_an_interrupted_call_is_not_handed_on(self):
        self.signal_during_request(signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            self.client.next()
        self.daemon.answering.set()
        self.assertEqual(self.client.next(), 2)

    def test_a_retrying_call_does_not_hold_up_others(self):
        self.daemon.replies[4] = 7, b"the store is away"
        stuck = threading.Thread(target=self.client.next_in_sequence, args=["orders"])
        stuck.start()
        self.await_request()
        self.assertEqual(self.client.next(), 1)
        self.daemon.replies.clear()
        stuck.join()

    def test_a_waiting_thread_goes_before_a_busy_ones_next_request(self):
        self.daemon.replies[SHARD_IDS] = ONE_VALUE
        self.daemon.answering.clear()
        busy = threading.Thread(target=self.client.shard_ids, args=[1, 3])
        busy.start()
        self.await_request()
        waiting = threading.Thread(target=self.client.next)
        waiting.start()
        while waiting.is_alive() and len(self.client._session._main._queue) < 2:
            time.sleep(0.001)
        self.daemon.answering.set()
        busy.join()
        waiting.join()
        self.assertEqual(self.daemon.ops, [SHARD_IDS, IDS, SHARD_IDS, SHARD_IDS])

    def test_a_signal_handler_may_close_the_client_during_a_call(self):
        def close(*_):
            self.client.close()
            self.daemon.answering.set()

        self.signal_during_request(close)
        self.assertEqual(self.client.next(), 1)
        self.assertEqual((self.client.take(1), self.daemon.connections), ([2], 2))

    def test_the_shared_client_can_be_configured_while_in_use(self):
        self.patch("idgen._shared", idgen.Client())
        idgen.configure(self.path, max_age=3600)
        self.assertEqual([idgen.next_id(), idgen.next_id()], [1, 2])  # and 3 is prefetched
        self.daemon.issued = 0  # as if it had restarted
        idgen.configure(self.path, timeout=PATIENCE, max_age=0)
        self.assertEqual([idgen.next_id(), idgen.next_id(), self.daemon.issued], [4, 5, 5])
        self.assertRaises(ValueError, idgen.configure, timeout=0)
        self.assertEqual(idgen.next_id(), 6)
        idgen.configure(self.path, timeout=0.05)
        self.daemon.answering.clear()
        self.assertRaisesRegex(idgen.DeadlineError, "0.05 s", idgen.next_id)

    def test_a_thread_that_is_kept_waiting_still_finds_that_the_daemon_is_back(self):
        def send_and_lose_the_processor(connection, frame):
            send(connection, frame)
            time.sleep(0.03)  # longer than a quick attempt
            select.select([connection], [], [], PATIENCE)

        self.client.take(1)
        self.client._session._unanswered_since = time.monotonic()  # as after a timeout
        send = Connection.send
        self.patch("idgen._connection.Connection.send", send_and_lose_the_processor)
        self.assertEqual(self.client.next_in_shard(1), 3)  # after an INFO

    def test_a_closed_client_connects_again(self):
        self.client.next()
        self.client.close()
        self.assertEqual((self.client.next(), self.daemon.connections), (2, 2))
