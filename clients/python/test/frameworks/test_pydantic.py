import unittest
from typing import Optional

from pydantic import BaseModel, ValidationError

from idgen.pydantic import Id

HIGHEST = (1 << 64) - 1


class Row(BaseModel):
    id: Id
    parent: Optional[Id] = None
    children: dict[Id, list[Id]] = {}


class IdTest(unittest.TestCase):
    def test_it_is_an_int_in_python_and_a_string_in_json(self):
        row = Row(id=HIGHEST, children={"1": [" 2 "]})
        self.assertEqual(row.model_dump(), {"id": HIGHEST, "parent": None, "children": {1: [2]}})
        text = row.model_dump_json()
        self.assertEqual(text, f'{{"id":"{HIGHEST}","parent":null,"children":{{"1":["2"]}}}}')
        self.assertEqual(Row.model_validate_json(text, strict=True), row)

    def test_the_schema_says_string(self):
        for mode in ["validation", "serialization"]:
            self.assertEqual(Row.model_json_schema(mode=mode)["properties"]["id"]["type"], "string")

    def test_anything_else_is_refused(self):
        for bad in [True, None, -1, HIGHEST + 1, "", "1_000", "1.0", "\u0661", "9" * 5000]:
            with self.subTest(bad), self.assertRaises(ValidationError):
                Row(id=bad)
        with self.assertRaisesRegex(ValidationError, "may have been rounded"):
            Row.model_validate_json('{"id": 2.595997123450882e17}')
