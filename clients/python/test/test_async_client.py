import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from fake_daemon import IDS, ONE_VALUE, PATIENCE, SHARD_IDS, DaemonTestCase

import idgen


class AsyncClientTest(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.client = idgen.AsyncClient(self.path, timeout=PATIENCE)

    def test_cancelling_the_asker_and_those_queued_behind_it(self):
        async def scenario():
            self.daemon.answering.clear()
            tasks = [asyncio.create_task(self.client.next()) for _ in range(100)]
            await asyncio.to_thread(self.await_request)
            for task in tasks[::2]:
                task.cancel()
            self.daemon.answering.set()
            return await asyncio.gather(*tasks, return_exceptions=True)

        results = asyncio.run(scenario())
        self.assertEqual({type(result) for result in results[::2]}, {asyncio.CancelledError})
        ids = results[1::2]
        self.assertEqual(ids, sorted(set(ids)))
        self.assertNotIn(1, ids, "the abandoned reply")
        self.assertEqual(self.daemon.connections, 2)

    def test_a_long_call_lets_others_in_between_its_requests(self):
        self.daemon.replies[SHARD_IDS] = ONE_VALUE

        async def scenario():
            await asyncio.gather(self.client.shard_ids(1, 3), self.client.next())

        asyncio.run(scenario())
        self.assertEqual(self.daemon.ops, [SHARD_IDS, IDS, SHARD_IDS, SHARD_IDS])

    def test_one_client_serves_successive_and_simultaneous_loops(self):
        async def crowd():
            return await asyncio.gather(*(self.client.take(1) for _ in range(25)))

        with ThreadPoolExecutor(4) as pool:
            crowds = list(pool.map(lambda _: asyncio.run(crowd()), range(12)))
        self.assertEqual(sorted(id for ids in crowds for [id] in ids), list(range(1, 301)))
        self.assertEqual(self.daemon.connections, 1)

    def test_queued_calls_time_out_and_leave_the_client_usable(self):
        client = idgen.AsyncClient(self.path, timeout=1)

        async def until_it_answers():
            while True:
                with suppress(idgen.DeadlineError):  # a quick attempt may be too quick
                    return await client.next()

        async def scenario():
            self.daemon.answering.clear()
            calls = (client.next() for _ in range(10))
            errors = await asyncio.gather(*calls, return_exceptions=True)
            self.assertEqual({type(error) for error in errors}, {idgen.DeadlineError})
            self.daemon.answering.set()
            await asyncio.wait_for(until_it_answers(), PATIENCE)

        asyncio.run(scenario())

    def test_a_task_left_behind_by_a_closed_loop_holds_up_nobody(self):
        self.daemon.answering.clear()
        loop = asyncio.new_event_loop()
        loop.set_exception_handler(lambda *_: None)  # it would report the task as pending
        abandoned = loop.create_task(self.client.next())
        loop.run_until_complete(asyncio.to_thread(self.await_request))
        loop.close()
        self.daemon.answering.set()
        self.assertEqual(asyncio.run(self.client.next()), 2)
        self.assertFalse(abandoned.done())
