import asyncio
import unittest

from fake_daemon import PATIENCE, SEQUENCE, DaemonTestCase

import idgen
from idgen._channel import CounterChannels

STORE = 7, b"the store is away"


class ChannelsTest(unittest.TestCase):
    def test_a_call_takes_its_counters_channel_else_a_free_one_else_the_least_used(self):
        channels = CounterChannels()
        order = list(channels.users)

        def join(caller, counter):
            return order.index(channels.join(caller, counter))

        self.assertEqual([join(n, f"counter {n}") for n in range(16)], list(range(16)))
        self.assertEqual(join("a", "counter 0"), 0)
        self.assertEqual([join("b", "extra"), join("c", "extra"), join("d", "more")], [1, 1, 2])
        channels.leave(9, order[9])
        self.assertEqual(join("e", "last"), 9)


class FailingTest(DaemonTestCase):
    def test_a_cancelled_call_marks_nothing(self):
        async def scenario():
            async with idgen.AsyncClient(self.path, timeout=PATIENCE) as client:
                for _ in range(2):
                    asked = len(self.daemon.ops)
                    call = asyncio.create_task(client.next_in_sequence("orders"))
                    while len(self.daemon.ops) < asked + 3 and not call.done():
                        await asyncio.to_thread(self.await_request)
                    self.assertTrue(call.cancel())

        self.daemon.replies[SEQUENCE] = STORE
        asyncio.run(scenario())

    def test_the_marks_are_bounded(self):
        self.daemon.replies[SEQUENCE] = STORE
        with idgen.Client(self.path, timeout=0.05) as client:
            marks = client._own_session()._failing
            marks.update(range(1024))
            while len(marks) == 1024:  # on a stalled machine, a call may see no reply in time
                self.assertRaises(idgen.Error, client.next_in_sequence, "orders")
        self.assertEqual(marks, {(SEQUENCE, b"orders")})
