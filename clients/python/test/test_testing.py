import asyncio
import pathlib
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from importlib.util import find_spec
from unittest import mock

from fake_daemon import PATIENCE, DaemonTestCase

import idgen
from idgen.testing import fake


class FakeTest(unittest.TestCase):
    def setUp(self):
        self.client = idgen.Client("/nonexistent/idgen.sock", timeout=0.01)

    def test_ids_rise_and_carry_the_present_time(self):
        for name in ["thread", "instagram", "js53", "sonyflake"]:
            with self.subTest(name), fake(name):
                self.assertEqual(self.client.layout(), idgen.Layout(name))
                before = datetime.now(timezone.utc)
                ids = [idgen.next_id()]
                lowest, highest = idgen.Layout(name).bounds(before, datetime.now(timezone.utc))
                self.assertTrue(lowest <= ids[0] <= highest)
                ids += self.client.take(2000)
                ids.append(ids[-1] + (1 << 40))
                ids += [self.client.after(ids[-1]), asyncio.run(idgen.AsyncClient().next())]
                self.assertEqual(ids, sorted(set(ids)))
                self.assertEqual(len(ids), 2004)

    def test_nothing_repeats_between_fakes_or_threads_while_the_clock_is_frozen(self):
        values = []
        for frozen_ns in [0, time.time_ns() - 10**12] * 2:
            with mock.patch("time.time_ns", return_value=frozen_ns), fake():
                with ThreadPoolExecutor(4) as pool:
                    values += pool.map(lambda _: idgen.next_id(), range(1500))
                values += [self.client.next_key("links"), self.client.next_uuid7()]
        self.assertEqual(len(set(values)), 4 * 1502)

    def test_an_id_from_the_future_does_not_affect_the_next_fake(self):
        with fake():
            self.client.after(1 << 62)
        with fake():
            time = self.client.decode(self.client.next()).time
        self.assertLess(time, datetime.now(timezone.utc) + timedelta(minutes=1))

    def test_each_sequence_and_scope_counts_from_one(self):
        for _ in range(2):
            with fake():
                self.assertEqual(self.client.sequence("a", 2), [1, 2])
                self.assertEqual(self.client.scoped_sequence("b", "x", 2), [1, 2])
                self.assertEqual(self.client.next_in_scope("b", "y"), 1)
                self.assertEqual(self.client.next_in_sequence("b", scope="x"), 3)
                self.assertEqual(asyncio.run(idgen.AsyncClient().next_in_scope("b", "x")), 4)

    def test_other_values_are_well_formed(self):
        with fake("instagram"):
            self.assertEqual(self.client.decode(self.client.next_in_shard(5)).fields["shard"], 5)
            self.assertRegex(self.client.next_key("links").text, r"^\w{6}$")
            self.assertEqual(self.client.next_uuid4().version, 4)
            self.assertEqual(self.client.next_uuid7().version, 7)
            self.assertRegex(self.client.next_object_id(), "^[0-9a-f]{24}$")
            self.assertRegex(self.client.next_token(length=20, alphabet="digits"), r"^\d{20}$")
            self.assertTrue(self.client.info().ready)

    def test_it_refuses_what_a_daemon_would(self):
        with fake():
            self.assertRaises(idgen.UnsupportedError, self.client.next_in_shard, 5)
            self.assertRaises(idgen.BadRequestError, self.client.next_in_scope, "a", "two words")
            self.assertRaises(idgen.BadRequestError, self.client.key, "")
            self.assertRaises(idgen.BadRequestError, self.client.token, alphabet="runes")
            self.assertRaises(idgen.ExhaustedError, self.client.after, (1 << 63) - 1)
        with fake("instagram"):
            self.assertRaises(idgen.NotFoundError, self.client.next_in_shard, 8192)

    def test_a_failure_lasts_until_it_is_lifted(self):
        with fake() as daemon:
            daemon.fail(idgen.ConnectError("down"))
            self.assertRaisesRegex(idgen.ConnectError, "down", idgen.next_id)
            daemon.fail(None)
            self.assertGreater(idgen.next_id(), 0)
            self.assertRaises(TypeError, daemon.fail, idgen.ConnectError)

    def test_fakes_nest_and_leave_nothing_behind(self):
        with fake():
            with fake("js53"):
                self.assertEqual(self.client.layout(), idgen.Layout("js53"))
            self.assertEqual(self.client.layout(), idgen.Layout())
        self.assertRaises(idgen.ConnectError, self.client.next)
        self.assertRaises(idgen.ConnectError, self.client.layout)


DECLARATION = """\ufeff
[sequences.invoices]
start = 1000
stride = "2"
max = 1004
block = 1

[sequences."eu.messages"]
scoped = true
max_scopes = 2

[pools.links]
prefix = "0-"
ttl = "1d12h"
blocklist = "words.txt"

[pools.pins]
alphabet = "digits"
length = 8
"""


@unittest.skipIf(sys.version_info < (3, 11) and not find_spec("tomli"), "this needs tomli")
class DeclarationTest(unittest.TestCase):
    client = idgen.Client("/nonexistent/idgen.sock")

    def fake(self, text=DECLARATION):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = pathlib.Path(folder.name, "counters.toml")
        path.write_text(text, "utf-8")
        return fake(declaration=path)

    def test_only_what_is_declared_exists(self):
        with self.fake():
            with self.assertRaisesRegex(idgen.NotFoundError, "sequence named invoice;.*counters"):
                self.client.next_in_sequence("invoice")
            self.assertRaises(idgen.NotFoundError, self.client.next_in_sequence, "links")
            self.assertRaises(idgen.NotFoundError, self.client.next_in_scope, "messages", "a")
            self.assertRaises(idgen.NotFoundError, self.client.key, "invoices")
        with self.fake(""):
            self.assertRaises(idgen.NotFoundError, self.client.key, "links")

    def test_sequences_follow_their_settings(self):
        with self.fake():
            self.assertEqual(self.client.sequence("invoices", 3), [1000, 1002, 1004])
            self.assertRaises(idgen.ExhaustedError, self.client.next_in_sequence, "invoices")
            self.assertRaises(idgen.BadRequestError, self.client.next_in_scope, "invoices", "a")
            self.assertRaises(idgen.BadRequestError, self.client.next_in_sequence, "eu.messages")
            self.assertEqual(
                [self.client.next_in_scope("eu.messages", s) for s in "aba"], [1, 1, 2]
            )
            self.assertRaises(idgen.ExhaustedError, self.client.next_in_scope, "eu.messages", "c")

    def test_pools_follow_their_settings(self):
        with self.fake(), mock.patch("time.time_ns", return_value=1_798_761_600 * 10**9):
            link, pin = self.client.key("links"), self.client.key("pins")
        self.assertRegex(link.text, r"^0-\w{6}$")
        self.assertEqual(link.expires, datetime(2027, 1, 2, 12, tzinfo=timezone.utc))
        self.assertRegex(pin.text, r"^\d{8}$")
        self.assertIsNone(pin.expires)

    def test_a_bad_file_is_refused_with_its_cause(self):
        for text, cause in {
            "[sequences.a": "line 1|end of document",
            "[sequence.a]": "'sequence' is out of place",
            "[sequences]\nstart = 1": "'start' is not a table",
            "[sequences.eu.orders]": "has a dot in quotes",
            "[sequences.a]\nstrat = 1": "'strat' of a is not a setting",
            "[sequences.a]\nstart = 100.000": "whole number",
            "[sequences.a]\nstride = 0": "stride of a is 0",
            "[sequences.a]\nscoped = 'maybe'": "true or false",
            "[pools.a]\nttl = '6M'": "such as 1h30m",
        }.items():
            with self.assertRaisesRegex(ValueError, f"counters.toml: .*({cause})"), self.fake(text):
                pass


class FakeBesideDaemonTest(DaemonTestCase):
    def test_prefetched_ids_wait_until_the_fake_ends(self):
        with idgen.Client(self.path, timeout=PATIENCE, max_age=PATIENCE) as client:
            self.assertEqual([client.next(), client.next()], [1, 2])
            with fake():
                self.assertGreater(client.next(), 1 << 40)
            self.assertEqual(client.next(), 3)
        self.assertEqual(len(self.daemon.ops), 2)
