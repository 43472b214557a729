"""Under freezegun and time-machine, a real client keeps the true time and a fake the faked one."""

import asyncio
import faulthandler
import pathlib
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from datetime import datetime, timedelta, timezone

import freezegun
import time_machine

import idgen
from idgen.testing import fake

PATIENCE = 60  # seconds; only a failing test waits this long
DAEMON = pathlib.Path(__file__).parents[2] / "build/idgen"
LAYOUT = idgen.Layout()
FUTURE = datetime(2040, 5, 6, 7, 8, 9, 123_000, tzinfo=timezone.utc)
PAST = datetime(2026, 2, 3, 4, 5, 6, 7000, tzinfo=timezone.utc)
BEFORE_THE_EPOCH = datetime(2020, 1, 1, tzinfo=timezone.utc)


def setUpModule():
    global SOCKET
    folder = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    SOCKET = f"{folder}/idgen.sock"
    settings = ["--store", "local", "--state-dir", f"{folder}/state", "--socket", SOCKET]
    command = [DAEMON, "serve", *settings, "--log-level", "error"]
    daemon = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    unittest.addModuleCleanup(daemon.wait)
    unittest.addModuleCleanup(daemon.terminate)


def now():
    return datetime.now(timezone.utc)


def time_of_uuid7(uuid):
    return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(milliseconds=uuid.int >> 80)


class Cases:
    def setUp(self):
        faulthandler.dump_traceback_later(PATIENCE * 2, exit=True)  # no faked clock stops this
        self.addCleanup(faulthandler.cancel_dump_traceback_later)
        self.client = idgen.Client(SOCKET, timeout=PATIENCE)
        self.addCleanup(self.client.close)

    def test_real_values_rise_and_carry_the_true_time(self):
        ids, uuids, object_ids = [], [], []

        async def draw_in_a_task():
            async with idgen.AsyncClient(SOCKET, timeout=PATIENCE) as client:
                return await client.after(ids[-1])

        def draw():
            for _ in range(4):
                ids.extend(self.client.next() for _ in range(150))
                time.sleep(0.012)
            ids.append(self.client.after(asyncio.run(draw_in_a_task())))
            uuids.append(self.client.uuid7())
            object_ids.append(self.client.object_id())

        start = now() - timedelta(seconds=1)
        # The third time is within the lane, which reaches a second ahead.
        for moment in FUTURE, BEFORE_THE_EPOCH, timedelta(seconds=0.9), timedelta():
            while not self.client._own_session().supply.has_lane():
                ids.append(self.client.next())
                time.sleep(0.02)
            with self.freeze(now() + moment if isinstance(moment, timedelta) else moment):
                draw()
            self.assertLess(LAYOUT.decode(ids[-2]).time, now() + timedelta(milliseconds=100))
            draw()
        self.assertEqual(ids, sorted(set(ids)))
        times = [LAYOUT.decode(id).time for id in ids] + [time_of_uuid7(each) for each in uuids]
        times += [datetime.fromtimestamp(int(each[:8], 16), timezone.utc) for each in object_ids]
        self.assertTrue(start < min(times) <= max(times) < now() + timedelta(seconds=1))

    def test_a_prefetched_id_goes_stale(self):
        for moment in FUTURE, datetime(1970, 1, 1, tzinfo=timezone.utc):
            with self.freeze(moment), idgen.Client(SOCKET, timeout=PATIENCE) as client:
                before = [client.next() for _ in range(100)][-1]
                time.sleep(0.1)
                age = LAYOUT.decode(client.next()).time - LAYOUT.decode(before).time
            self.assertGreater(age, timedelta(seconds=0.05))

    def test_calls_reach_their_deadline(self):
        async def crowd(client):
            calls = (client.next() for _ in range(3))
            return {type(each) for each in await asyncio.gather(*calls, return_exceptions=True)}

        with socket.socket(socket.AF_UNIX) as silent, self.freeze(FUTURE):
            silent.bind(f"{SOCKET}.{type(self).__name__}")
            silent.listen()
            for path, error in [
                (f"{SOCKET}.absent", idgen.ConnectError),
                (silent.getsockname(), idgen.DeadlineError),
            ]:
                self.assertRaises(idgen.Error, idgen.Client(path, timeout=0.05).next)
                self.assertIn(error, asyncio.run(crowd(idgen.AsyncClient(path, timeout=0.25))))

    def test_the_fake_follows_the_time_both_ways_and_repeats_nothing(self):
        values = []
        for _ in range(2):
            with fake():
                for moment in FUTURE, PAST, FUTURE, LAYOUT.epoch:
                    with self.freeze(moment):
                        ids = [idgen.next_id(), *self.client.take(3000)]
                        ids.append(self.client.after(ids[-1]))
                        uuids, object_id = self.client.uuid7s(3), self.client.object_id()
                    self.assertEqual((ids, uuids), (sorted(ids), sorted(uuids)))
                    self.assertEqual({LAYOUT.decode(id).time for id in ids}, {moment})
                    self.assertEqual({time_of_uuid7(each) for each in uuids}, {moment})
                    self.assertEqual(int(object_id[:8], 16), int(moment.timestamp()))
                    values += [*ids, *uuids, object_id]
                with self.freeze(FUTURE):
                    values += [idgen.next_id(), self.client.uuid7()]
                self.assertLessEqual(LAYOUT.decode(idgen.next_id()).time, now() + LAYOUT.tick)
        self.assertEqual(len(set(values)), len(values))
        self.assertLessEqual(time_of_uuid7(self.client.uuid7()), now(), "once the fake has ended")

    def test_before_the_epoch_the_fake_gives_ids_of_the_first_tick_that_are_not_small(self):
        with self.freeze(BEFORE_THE_EPOCH), fake():
            first, second = self.client.take(2)
        self.assertTrue(1_000_000 < first < second)
        self.assertEqual(LAYOUT.decode(second).time, LAYOUT.epoch)


class FreezegunTest(Cases, unittest.TestCase):
    def freeze(self, moment):
        return freezegun.freeze_time(moment)

    def test_a_client_that_is_imported_in_frozen_time(self):
        program = """if True:
            import freezegun, sys
            with freezegun.freeze_time("2040-01-01"):
                import idgen
                layout = idgen.Layout()
                try:
                    idgen.Client(sys.argv[1], timeout=0.05).next()
                except idgen.Error:
                    print("failed")
            print(type(idgen.Layout().decode(1).time).__name__)
        """
        command = [sys.executable, "-c", program, f"{SOCKET}.absent"]
        output = subprocess.check_output(command, text=True, timeout=PATIENCE)
        self.assertEqual(output.split(), ["failed", "datetime"])


class TimeMachineTest(Cases, unittest.TestCase):
    def freeze(self, moment):
        return time_machine.travel(moment, tick=False)
