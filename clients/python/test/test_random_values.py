import asyncio
import itertools
import random
import string
import sys
import unittest
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import idgen
from idgen import _random_values

NOW_MS = 1_798_761_600_266


def every_byte_in_turn():
    """Return a stand-in for os.urandom that gives one byte a call."""
    rounds = itertools.cycle(range(256))
    return lambda _size: bytes([next(rounds)])


class RandomValuesTest(unittest.TestCase):
    client = idgen.Client("/nonexistent/idgen.sock")

    def setUp(self):
        self.now_ms = NOW_MS
        self.state = _random_values.State()
        patcher = mock.patch.multiple(
            _random_values, state=self.state, true_time_ns=lambda: self.now_ms * 1_000_000
        )
        patcher.start()
        self.addCleanup(patcher.stop)

    def count_random_bits(self, uuids, version, bits):
        self.assertEqual(
            {(type(each), each.version, each.variant) for each in uuids},
            {(uuid.UUID, version, uuid.RFC_4122)},
        )
        varied = [bit for bit in range(bits) if len({each.int >> bit & 1 for each in uuids}) == 2]
        return len(varied)

    def test_uuid4s_have_122_random_bits(self):
        self.assertEqual(self.count_random_bits(self.client.uuid4s(200), 4, 128), 122)

    def test_a_uuid7_starts_each_millisecond_at_random_in_the_counters_lower_half(self):
        uuids = []
        for self.now_ms in range(NOW_MS, NOW_MS + 200):
            uuids.append(self.client.uuid7())
            self.assertEqual(uuids[-1].int >> 80, self.now_ms)
        self.assertEqual(self.count_random_bits(uuids, 7, 80), 41 + 32)

    def test_uuid7s_rise_however_the_clock_steps(self):
        chance = random.Random(1)
        uuids = []
        for _ in range(2000):
            self.now_ms += chance.choice([-1000, -1, 0, 0, 1, 1000])
            uuids.append(self.client.uuid7())
        self.assertEqual(uuids, sorted(set(uuids)))
        self.assertEqual(self.count_random_bits(uuids, 7, 32), 32)

    def test_a_uuid7s_counter_carries_over_the_variant_and_the_version(self):
        for last, expected in [
            ("01a2ce8bd50a 7000 80000005", "01a2ce8bd50a 7000 80000006"),
            ("01a2ce8bd50a 7000 bfffffff", "01a2ce8bd50a 7001 80000000"),
            ("01a2ce8bd50a 7fff bfffffff", "01a2ce8bd50b 7000 80000000"),
        ]:
            self.now_ms = 0x01A2CE8BD50A
            self.state.last_uuid7 = int(last.replace(" ", ""), 16) << 32
            self.assertEqual(self.client.uuid7().hex[:24], expected.replace(" ", ""))

    def test_threads_share_the_values(self):
        def draw(_):
            return self.client.uuid7s(2000), self.client.uuid4s(2000), self.client.object_ids(2000)

        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(4) as pool:
            uuid7s, uuid4s, object_ids = zip(*pool.map(draw, range(4)))
        self.assertEqual(len({each.int >> 32 for each in itertools.chain(*uuid7s)}), 8000)
        self.assertEqual(len(set().union(*uuid4s, *object_ids)), 16_000)

    def test_object_ids_repeat_nothing_when_the_counter_is_used_up(self):
        self.state.object_id_tails = itertools.count(0xAABBCCDDEE_FFFFFF)
        self.assertEqual(
            self.client.object_ids(2), ["6b36ec80aabbccddeeffffff", "6b36ec80aabbccddef000000"]
        )

    def test_every_character_of_a_token_is_equally_likely(self):
        base62 = string.digits + string.ascii_letters
        for name, characters in {
            None: base62,
            "base64url": base62 + "-_",
            "Base32": "0123456789abcdefghjkmnpqrstvwxyz",
            "digits": string.digits,
            "printable": base62 + string.punctuation,
        }.items():
            # Whole rounds of the 256 bytes must give each character equally often.
            with mock.patch("os.urandom", every_byte_in_turn()):
                tokens = self.client.tokens(len(characters) * 25, length=24, alphabet=name)
            self.assertEqual(Counter("".join(tokens)), dict.fromkeys(characters, 600), name)

    def test_bad_arguments(self):
        for error, call in [
            (ValueError, lambda: self.client.token(length=15)),
            (ValueError, lambda: self.client.tokens(0, length=129)),
            (TypeError, lambda: self.client.token(length=32.5)),
            (TypeError, lambda: self.client.token(alphabet=62)),
            (idgen.BadRequestError, lambda: self.client.token(alphabet="runes")),
            (ValueError, lambda: self.client.uuid7s(-1)),
        ]:
            self.assertRaises(error, call)

    def test_the_asyncio_client_makes_the_same_kinds(self):
        async def scenario():
            client = idgen.AsyncClient("/nonexistent/idgen.sock")
            self.assertEqual((await client.next_uuid4()).version, 4)
            self.assertEqual((await client.next_uuid7()).version, 7)
            self.assertRegex(await client.next_object_id(), "^6b36ec80[0-9a-f]{16}$")
            self.assertRegex(await client.next_token(length=20, alphabet="digits"), r"^\d{20}$")

        asyncio.run(scenario())
