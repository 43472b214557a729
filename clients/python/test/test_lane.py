import json
import pathlib
import struct
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from fake_daemon import PATIENCE, DaemonTestCase
from interruptions import at_instruction, instructions_of, wait_for_lane_reply

import idgen
from idgen import _wire
from idgen._lane import Lane
from idgen._last_id import LastId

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
            self.assertEqual({k: str(v) for k, v in grant._asdict().items()}, vector["fields"])
            for value in vector["values"]:
                with self.subTest(lane=vector["name"], value=value["name"]):
                    lane = Lane("", LastId(), 0, 0, 0)
                    lane.grant = grant
                    lane.last.raise_to(int(value["last"]))
                    self.assertEqual(lane.draw(value["now_ms"]), value["id"] and int(value["id"]))

    def test_bad_lanes(self):
        for vector in VECTORS["bad_lanes"]:
            self.assertIsNone(_wire.grant(bytes.fromhex(vector["reply"])), vector["name"])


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
            return range(lane.last.cell[0] + 1, lane.grant.first + 8)

        for id, returned in self.race(close):
            self.assertNotIn(id, returned)

    def test_a_batch_is_dropped_if_the_lane_passes_it_as_it_arrives(self):
        def draw_higher():
            supply._lane.grant = supply._lane.grant._replace(first=self.daemon.issued + 100)
            higher.append(supply._lane.draw(supply._lane.grant.start_ms))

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
