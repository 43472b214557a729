"""Calls that need no round trip must share the event loop with other tasks."""

import asyncio
import time

from fake_daemon import PATIENCE, DaemonTestCase
from interruptions import wait_for_lane_reply

import idgen


class EventLoopTest(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.grant_lanes(1000)
        self.client = idgen.AsyncClient(self.path, timeout=PATIENCE, max_age=3600)
        self.addCleanup(lambda: asyncio.run(self.client.aclose()))
        self.client._own_session().supply.draw()  # asks for a lane, and for nothing else
        wait_for_lane_reply(self.client)

    def test_a_loop_of_calls_can_be_timed_out(self):
        async def work(call):
            for _ in range(30):
                await call()
                time.sleep(0.005)  # noqa: ASYNC251

        async def scenario():
            for call in self.client.next, self.client.uuid7:
                with self.assertRaises(asyncio.TimeoutError):
                    await asyncio.wait_for(work(call), 0.02)

        asyncio.run(scenario())

    def test_a_rare_call_waits_for_no_turn(self):
        async def scenario():
            for _ in range(12):
                await asyncio.sleep(0.015)
                turns = []
                asyncio.get_running_loop().call_soon(turns.append, 1)
                await self.client.next()
                self.assertEqual(turns, [])

        asyncio.run(scenario())
