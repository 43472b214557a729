"""No exception from a signal handler may wedge the client, or make it repeat or reorder IDs."""

import asyncio
import random
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

from fake_daemon import IDS, ONE_VALUE, PATIENCE, SEQUENCE, SHARD_IDS, DaemonTestCase
from interruptions import at_instruction, instructions_of, is_interruptible, wait_for_lane_reply

import idgen


class AlarmError(TimeoutError):
    """Handlers often raise a TimeoutError, which the client must not take for a socket's."""


class InterruptionTestCase(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.daemon.replies = {SHARD_IDS: ONE_VALUE, SEQUENCE: ONE_VALUE}
        self.patch("idgen._retry._QUICK_SECONDS", PATIENCE)
        # An interrupted call may leave a coroutine unstarted, or a socket to the collector.
        caught = warnings.catch_warnings()
        caught.__enter__()
        self.addCleanup(caught.__exit__)
        warnings.filterwarnings("ignore", "coroutine .* was never awaited|unclosed <socket")


class EveryInstruction:
    """Each test brings a new client into some state, and interrupts one call at each place."""

    kind = idgen.Client

    def finish(self, result):
        return result

    def close(self):
        self.client.close()

    def next(self):
        self.ids.append(self.finish(self.client.next()))

    def take(self):
        self.ids += self.finish(self.client.take(2))

    def other_call(self):
        return self.client.next_in_shard(1)

    def interrupt_everywhere(self, prepare, action, through, skip=()):
        """Interrupt the action at each place not in `skip`. One must be in `through`."""

        def start():
            self.client = self.kind(self.path, timeout=PATIENCE, max_age=3600)
            self.ids = []
            prepare()

        for _ in range(100):  # On a busy machine, a call that was meant to wait may not have to.
            start()
            places = [place for place in instructions_of(action) if place not in skip]
            self.close()
            if any(code.co_name == through for code, _ in places):
                break
        interrupted = set()
        for place in places:
            start()
            alarm = mock.Mock(side_effect=AlarmError)
            caught = []  # this keeps the interrupted frames alive, as a debugger or a log may
            try:
                with at_instruction(place, alarm):
                    action()
            except AlarmError as error:
                caught.append(error)
                interrupted.add(place[0].co_name)
            if place[0].co_name != "_ring":  # the event loop calls that, and logs its exceptions
                self.assertEqual(len(caught), alarm.call_count, f"swallowed at {place}")
            self.assert_usable(place)
        self.assertIn(through, interrupted)

    def places_of_a_request(self):
        """Return the places of a plain request, which other tests cover."""
        self.client = self.kind(self.path, timeout=PATIENCE)
        self.ids = []
        self.take()
        places = set(instructions_of(self.take))
        self.close()
        return places

    def assert_usable(self, place):
        start = time.monotonic()
        self.next()
        self.assertEqual(self.finish(self.other_call()), 7, place)
        self.take()
        self.close()
        self.assertEqual(self.ids, sorted(set(self.ids)), place)
        self.assertLess(time.monotonic() - start, PATIENCE, f"a call was stuck after {place}")

    def test_the_first_call(self):
        self.interrupt_everywhere(lambda: None, self.next, "_start_session")

    def test_a_call_that_queues_behind_another(self):
        def occupy():
            self.daemon.delay = 0.002
            self.daemon.asked = threading.Semaphore(0)
            pool.submit(self.call_on_this_thread, self.client)
            self.await_request()

        def take():
            try:
                self.take()
            finally:
                self.daemon.delay = 0

        with ThreadPoolExecutor(1) as pool:
            self.interrupt_everywhere(occupy, take, "wait_for_wake", self.places_of_a_request())

    def call_on_this_thread(self, client):
        client.next_in_shard(1)


class BlockingClientTest(EveryInstruction, InterruptionTestCase):
    """The tests that only this class has are of code that both clients share."""

    def test_take_with_ids_prefetched(self):
        def prefetch():
            self.next()
            self.next()

        self.interrupt_everywhere(prefetch, self.take, "note")

    def test_a_call_for_a_counter(self):
        self.other_call = lambda: self.client.next_in_sequence("orders")
        self.interrupt_everywhere(lambda: None, self.other_call, "join", self.places_of_a_request())

    def test_asking_for_a_lane(self):
        self.grant_lanes(8)
        self.interrupt_everywhere(lambda: None, self.next, "lane_ask", self.places_of_a_request())

    def await_lane(self):
        self.grant_lanes(8)
        self.client._own_session().supply.draw()  # asks for a lane, and for nothing else
        wait_for_lane_reply(self.client)

    def test_receiving_a_lane_and_drawing_on_it(self):
        self.interrupt_everywhere(self.await_lane, self.next, "_read_reply")

    def test_closing_with_a_lane(self):
        self.interrupt_everywhere(self.await_lane, self.close, "lane_return")

    def test_forgetting_the_last_id(self):
        def refuse_after(op, count, body):
            return (5, b"behind") if op == IDS and body else reply(op, count, body)

        def draw_on_lane():
            self.await_lane()
            self.next()

        skip = self.places_of_a_request()
        reply = self.daemon.reply
        self.daemon.reply = refuse_after
        self.interrupt_everywhere(draw_on_lane, self.take, "forget_last", skip)


class AsyncClientTest(EveryInstruction, InterruptionTestCase):
    kind = idgen.AsyncClient

    def setUp(self):
        super().setUp()
        self.loop = asyncio.new_event_loop()
        self.addCleanup(self.loop.close)
        self.loop.set_debug(False)  # it is slow
        self.loop.set_exception_handler(lambda *_: None)  # for an alarm in a callback

    def finish(self, result):
        return self.loop.run_until_complete(result)

    def close(self):
        self.finish(self.client.aclose())

    def call_on_this_thread(self, client):
        asyncio.run(client.next_in_shard(1))


class RealAlarmsTest(InterruptionTestCase):
    armed = False  # a signal can still arrive after the timer has been stopped

    def on_alarm(self, _number, frame):
        if self.armed and is_interruptible(frame):
            raise AlarmError

    def test_2000_alarms_beside_a_busy_thread(self):
        self.grant_lanes(8)
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, self.on_alarm))
        self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)
        client = idgen.Client(self.path, timeout=PATIENCE, max_age=1e-4)
        chance = random.Random(1)
        ids = []
        finished = threading.Event()

        def draw_calmly():
            others = []
            while not finished.is_set():
                others += [client.next(), *client.take(1)]
                client.next_in_sequence("orders")
                client.uuid7()
                time.sleep(0.001)
            return others

        with ThreadPoolExecutor(1) as pool:
            bystander = pool.submit(draw_calmly)
            try:
                for _ in range(2000):
                    with suppress(AlarmError):
                        self.draw_until_alarm(client, ids, chance)
                    ids += client.take(1)
            finally:
                finished.set()
        client.close()
        others = bystander.result()
        self.assertEqual(ids, sorted(set(ids)))
        self.assertEqual(others, sorted(set(others) - set(ids)))

    def draw_until_alarm(self, client, ids, chance):
        try:
            self.armed = True
            # The timer repeats, so a second alarm often strikes the cleanup after the first.
            signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-5, 5e-4), 5e-5)
            while True:
                ids.append(client.next() if chance.random() < 0.7 else client.take(1)[0])
                chance.choice([client.uuid7, lambda: client.next_in_sequence("orders")])()
        finally:
            self.armed = False
            signal.setitimer(signal.ITIMER_REAL, 0)
