"""Prints times.json: for seeded recurrence rules, the first five times that dateutil gives. AWX uses dateutil.

Usage: record.py [COUNT [FIRST_YEAR]]
"""

import itertools
import json
import random
import sys
from datetime import UTC, datetime

from dateutil import rrule, tz  # type: ignore[import-untyped]

DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
# A time that the zone skips, one that it has twice, and an hour that is left out.
FIXED_RULES = [
    "DTSTART;TZID=America/New_York:20360307T023000 RRULE:FREQ=DAILY;INTERVAL=1",
    "DTSTART;TZID=Europe/Berlin:20361026T003000 RRULE:FREQ=HOURLY;INTERVAL=1",
    "DTSTART:20900101T223000Z RRULE:FREQ=MINUTELY;INTERVAL=20 EXRULE:FREQ=MINUTELY;INTERVAL=1;BYHOUR=23",
    "DTSTART:20900131T120000Z RRULE:FREQ=MONTHLY;INTERVAL=1 RRULE:FREQ=WEEKLY;INTERVAL=5;COUNT=2",
]


def some(choose: random.Random, values: list[int] | list[str]) -> str:
    return ",".join(str(values[index]) for index in choose.sample(range(len(values)), choose.randint(1, 3)))


def random_rule(choose: random.Random, year: int) -> str:
    frequency = choose.choice(["MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"])
    days = [{"BYDAY": some(choose, DAYS)}, {"BYMONTHDAY": some(choose, [1, 2, 15, 28, 31, -1, -3])}, {}]
    if frequency in ("WEEKLY", "MONTHLY", "YEARLY"):
        days.append({"BYDAY": "MO,TU,WE,TH,FR", "BYSETPOS": some(choose, [1, 2, -1, -2])})
    if frequency in ("MONTHLY", "YEARLY"):
        days.append({"BYDAY": choose.choice(["-1", "+2"]) + choose.choice(DAYS)})
    if frequency == "YEARLY":
        days += [{"BYWEEKNO": some(choose, [2, 20, 50, -3])}, {"BYYEARDAY": some(choose, [1, 60, 200, -1])}]
    parts = {"FREQ": frequency, "INTERVAL": choose.choice(["1", "1", "11", "13"]), **choose.choice(days)}
    optional = [
        {"BYHOUR": some(choose, list(range(24)))},
        {"BYMINUTE": some(choose, list(range(60)))},
        {"WKST": choose.choice(DAYS)},
        {"BYMONTH": "1,3,12"} if frequency != "MONTHLY" and "BYYEARDAY" not in parts and "BYWEEKNO" not in parts else {},
        choose.choice([{"COUNT": "3"}, {"UNTIL": f"{year + 1}0301T000000Z"}]),
    ]
    for part in optional:
        if choose.random() < 0.3:
            parts.update(part)
    start = f"{year}{choose.randint(1, 12):02}{choose.randint(1, 28):02}T{choose.randint(0, 23):02}{choose.randint(0, 59):02}07Z"
    return f"DTSTART:{start} RRULE:" + ";".join(f"{key}={value}" for key, value in parts.items())


def first_times(rule: str) -> list[str]:
    now = datetime.now(UTC)
    times = (time for time in rrule.rrulestr(rule, forceset=True) if time > now and tz.datetime_exists(time))
    return [time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") for time in itertools.islice(times, 5)]


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 80
    year = int(sys.argv[2]) if len(sys.argv) > 2 else 2090
    choose = random.Random(1)
    rules = FIXED_RULES + [random_rule(choose, year) for _ in range(count)]
    lines = [f"{json.dumps(rule)}: {json.dumps(first_times(rule))}" for rule in rules]
    print("{\n" + ",\n".join(lines) + "\n}")


main()
