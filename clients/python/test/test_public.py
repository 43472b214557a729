import json
import os
import pathlib
import random
import string
import traceback
import unittest
from unittest import mock

from idgen.public import (
    KeysError,
    MalformedError,
    PublicIdError,
    PublicIds,
    WrongPrefixError,
    WrongTagError,
)

ANSWERS = json.loads((pathlib.Path(__file__).parents[3] / "protocol/public-ids.json").read_text())
KEY, OTHER_KEY = ANSWERS[0]["key"], ANSWERS[4]["key"]
USER_1 = "user_3effpnk8s1mcewvtb7efwb58e2"


class PublicIdsTest(unittest.TestCase):
    users = PublicIds("user", [KEY])

    def test_known_answers(self):
        for answer in ANSWERS:
            codec = PublicIds(answer["prefix"], [answer["key"]])
            self.assertEqual(codec.encode(int(answer["id"])), answer["text"])
            self.assertEqual(codec.decode(answer["text"]), int(answer["id"]))

    def test_decoding_inverts_encoding(self):
        chance = random.Random(1)
        for _ in range(1000):
            prefix = "a" + "".join(chance.choices("az_", k=chance.randrange(62))) + "z"
            codec = PublicIds(prefix, [chance.randbytes(32).hex()])
            id = chance.getrandbits(chance.randint(1, 64))
            self.assertEqual(codec.decode(codec.encode(id)), id)

    def test_no_change_of_one_character_is_accepted(self):
        chance = random.Random(2)
        for _ in range(3):
            text = self.users.encode(chance.getrandbits(64))
            changed = {
                text[:at] + new + text[at + dropped :]
                for at in range(len(text) + 1)
                for new in ["", *string.printable, "\u0663", "\u212a"]
                for dropped in (0, 1)
            }
            for other in changed - {text}:
                self.assertRaises(PublicIdError, self.users.decode, other)

    def test_each_kind_of_error(self):
        for error, text in [
            (WrongPrefixError, ANSWERS[2]["text"]),
            (WrongPrefixError, "super_" + USER_1),
            (WrongTagError, ANSWERS[4]["text"]),
            (WrongTagError, ANSWERS[2]["text"].replace("order", "user")),
            (MalformedError, USER_1.upper()),
            (MalformedError, USER_1.replace("_3", "_8")),
            (MalformedError, USER_1[5:]),
            (MalformedError, ""),
            (MalformedError, 1),
        ]:
            self.assertRaises(error, self.users.decode, text)

    def test_bad_arguments(self):
        for prefix in "", "User", "_user", "user_", "user1", "a" * 64, "user\n", None:
            self.assertRaisesRegex(ValueError, "a prefix has", PublicIds, prefix, [KEY])
        for error, id in (ValueError, -1), (ValueError, 2**64), (TypeError, 1.0):
            self.assertRaises(error, self.users.encode, id)

    def test_keys_come_from_the_environment_at_first_use_and_the_first_encodes(self):
        for text in f"{OTHER_KEY},{KEY}", f" {OTHER_KEY.upper()}, \n{KEY}\n":
            codec = PublicIds("user")
            with mock.patch.dict(os.environ, IDGEN_PUBLIC_KEYS=text):
                self.assertEqual(codec.encode(1), ANSWERS[4]["text"])
            self.assertEqual(codec.decode(USER_1), 1)

    def test_a_missing_or_bad_key_is_no_value_error_and_is_never_shown(self):
        self.assertFalse(issubclass(KeysError, ValueError))
        self.assertRaises(KeysError, PublicIds, "user", [])
        self.assertEqual(repr(self.users), "PublicIds('user')")
        for text in "", KEY[:-1], f"{KEY} {KEY}x":
            with mock.patch.dict(os.environ, IDGEN_PUBLIC_KEYS=text):
                with self.assertRaisesRegex(KeysError, "IDGEN_PUBLIC_KEYS") as caught:
                    PublicIds("user").decode("malformed")
                shown = traceback.format_exception(KeysError, caught.exception, None)
                self.assertNotIn(KEY[:8], "".join(shown))

    def test_an_error_report_with_local_variables_shows_no_key(self):
        try:
            self.users.decode(ANSWERS[4]["text"])
        except WrongTagError as error:
            report = traceback.TracebackException.from_exception(error, capture_locals=True)
        shown = "".join(report.format())
        self.assertIn("keys = ", shown)
        self.assertNotIn(repr(bytes.fromhex(KEY)), shown)
