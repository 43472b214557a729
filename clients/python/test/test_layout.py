import random
import unittest
from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from idgen import Layout


class LayoutTest(unittest.TestCase):
    def test_the_bounds_of_an_ids_time_hold_it_and_no_other_time(self):
        ids = random.Random(1)
        for layout in map(Layout, ["thread", "js53", "sonyflake", "discord"]):
            for _ in range(200):
                id = ids.randrange(1 << 30, 1 << 52)
                time = layout.decode(id).time
                lowest, highest = layout.bounds(time, time)
                self.assertTrue(lowest <= id <= highest)
                self.assertEqual(layout.decode(lowest - 1).time, time - layout.tick)
                self.assertEqual(layout.decode(highest + 1).time, time + layout.tick)

    def test_a_span_may_cross_the_hour_that_repeats_in_autumn(self):
        start = datetime(2026, 10, 25, 2, 45, tzinfo=ZoneInfo("Europe/Berlin"))
        end = start.replace(minute=15, fold=1)
        layout = Layout()
        times = [layout.decode(id).time for id in layout.bounds(start, end)]
        self.assertEqual(times[1] - times[0], timedelta(minutes=30))

    def test_case_and_spaces_do_not_matter(self):
        self.assertEqual(Layout(" Snowflake\n"), Layout("TIME:41, machine : 10, counter:12"))

    def test_mistakes_are_named(self):
        now = datetime(2026, 3, 1, tzinfo=timezone.utc)
        for kind, message, mistake in [
            (ValueError, "use one of thread, snowflake", lambda: Layout("snowflak")),
            (ValueError, "is not a field", lambda: Layout("time:41,counter:0")),
            (ValueError, "first field must be time", lambda: Layout("counter:12,time:41")),
            (ValueError, "appears twice", lambda: Layout("time:41,time:1")),
            (ValueError, "65 bits", lambda: Layout("time:41,counter:24")),
            (TypeError, "timedelta", lambda: Layout(tick=10)),
            (ValueError, "1 ms to 1 s", lambda: Layout(tick=timedelta(10))),
            (ValueError, "whole millisecond", lambda: Layout(epoch=now.replace(microsecond=1))),
            (ValueError, "epoch has no time zone", lambda: Layout(epoch=datetime(2026, 1, 1))),
            (ValueError, "end has no time zone", lambda: Layout().bounds(now, datetime.max)),
            (TypeError, "start must be a datetime", lambda: Layout().bounds(date.today(), now)),
            (TypeError, "float", lambda: Layout().decode(2.5e17)),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                mistake()
