import json
import pathlib
import struct
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from fake_daemon import PATIENCE, DaemonTestCase
from interruptions import at_instruction, instructions_of, wait_for_lane_reply

import idgen
from idgen import _wire
from idgen._lane import Lane
from idgen._last_id import LastId
from idgen._settings import Settings
from idgen._supply import Supply

FIELDS = "first", "stride", "start_ms", "end_ms", "step", "tick_ms", "renew_ms", "width", "mask"
VECTORS = json.loads((pathlib.Path(__file__).parents[3] / "protocol/vectors.json").read_text())


class VectorsTest(unittest.TestCase):
    def test_requests(self):
        ask, give_back = VECTORS["lane_requests"]
        self.assertEqual(
            _wire.lane_ask(ask["now_ms"], ask["age_ms"]), bytes.fromhex(ask["request"])
        )
        self.assertEqual(
            _wire.lane_return(int(give_back["last"])), bytes.fromhex(give_back["request"])
        )

    def test_arithmetic(self):
        for vector in VECTORS["lanes"]:
            grant = _wire.grant(bytes.fromhex(vector["reply"]))
            self.assertEqual(grant, tuple(int(vector["fields"][name]) for name in FIELDS))
            for value in vector["values"] + vector["look_back"]:
                with self.subTest(lane=vector["name"], value=value["name"]):
                    lane = Lane("", LastId(), 0, 0, 0)
                    lane.grant = grant
                    lane.last.raise_to(int(value["last"]))
                    id = lane.draw(value["now_ms"], value.get("back_ms", 0))
                    self.assertEqual(id, value["id"] and int(value["id"]))

    def test_bad_lanes(self):
        for vector in VECTORS["bad_lanes"]:
            self.assertIsNone(_wire.grant(bytes.fromhex(vector["reply"])), vector["name"])


class BurstTest(unittest.TestCase):
    def burst(self, supply, now_ms):
        with mock.patch.multiple(
            "idgen._supply",
            time_ns=lambda: now_ms * 1_000_000,
            monotonic_ns=lambda: now_ms * 1_000_000,
        ):
            return list(iter(supply.draw, None))

    def test_a_lane_looks_back_once_a_tick_has_been_too_short(self):
        for max_age, ticks in (0.01, 10), (0.004, 4), (3600, 10), (0.0005, 1):
            supply = Supply(Settings(None, None, max_age), LastId())
            supply._lane = Lane("", LastId(), 0, 0, float("inf"))
            supply._lane.grant = 0, 1000, 50, 900, 1, 1, 0, 12, 0
            self.assertEqual(self.burst(supply, 10), [], "before the lane, which is no burst")
            self.assertEqual(self.burst(supply, 100), list(range(50_000, 50_012)))
            expected = [1000 * tick + i for tick in range(151 - ticks, 151) for i in range(12)]
            self.assertEqual(self.burst(supply, 200), expected)


class RacesTest(DaemonTestCase):
    """Another thread may run between any two instructions of a draw."""

    def with_lane(self):
        client = idgen.Client(self.path, timeout=PATIENCE, max_age=3600)
        self.addCleanup(client.close)
        client.next()
        wait_for_lane_reply(client)
        lane = client._session.supply._lane
        lane.due = float("inf")
        lane.grant = _wire.grant(struct.pack(">BBHI", 0xD1, 0, 0, 48) + self.lane_above_last())
        return client

    def lane_above_last(self):
        return self.daemon.lane(struct.pack(">QQ", time.time_ns() // 1_000_000, 0))[1]

    def race(self, rival):
        """Yield what a call of next and a rival each gave, for every place where they can meet."""
        self.grant_lanes(8)
        for place in instructions_of(self.with_lane().next):
            client = self.with_lane()
            results = []
            with at_instruction(place, lambda: results.append(rival(client))):  # noqa: B023
                id = client.next()
            yield id, results[0]

    def test_two_draws_never_meet(self):
        outcomes = {id - other for id, other in self.race(idgen.Client.next)}
        self.assertEqual(outcomes, {-1, 1})

    def test_a_return_covers_every_id_drawn_from_the_lane(self):
        def close(client):
            lane = client._session.supply._lane
            client.close()
            return range(lane.last.cell[0] + 1, lane.grant[0] + 8)

        for id, returned in self.race(close):
            self.assertNotIn(id, returned)

    def test_a_batch_is_dropped_if_the_lane_passes_it_as_it_arrives(self):
        def draw_higher():
            supply._lane.grant = (self.daemon.issued + 100, *supply._lane.grant[1:])
            higher.append(supply._lane.draw(time.time_ns() // 1_000_000, 0))

        self.grant_lanes(8)
        supply = self.with_lane()._session.supply
        for place in instructions_of(lambda: supply.restock([2**40, 2**40 + 1], 2)):  # noqa: B023
            supply = self.with_lane()._session.supply
            higher = []
            with at_instruction(place, draw_higher):
                supply.restock([self.daemon.issued + 1, self.daemon.issued + 2], 2)
            self.assertGreater(supply.draw(), higher[0])

    def test_threads_share_lanes_and_batches(self):
        self.grant_lanes(50)
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-5)
        client = idgen.Client(self.path, timeout=PATIENCE, max_age=1e-5)
        self.addCleanup(client.close)
        with ThreadPoolExecutor(4) as pool:
            lists = list(pool.map(lambda _: [client.next() for _ in range(2000)], range(4)))
        for ids in lists:
            self.assertEqual(ids, sorted(ids))
        self.assertEqual(len(set().union(*lists)), 8000)
