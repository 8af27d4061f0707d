"""Sizes past which input is refused, before memory is spent on it."""

from stovsp.errors import InputError

MAX_TASKS = 50_000
MAX_SCENARIOS = 20_000
MAX_DELAYS = 50_000_000  # tasks × scenarios
MAX_UNPACKED_BYTES = 4_000_000_000
MAX_SNAPSHOT_BYTES = 100_000_000  # one file of a GTFS-Realtime archive, unpacked
MAX_SNAPSHOTS = 2_000_000
MAX_ARCHIVE_TRIPS = 3_000_000
MAX_NAMED = 200_000  # places, or vehicles
MAX_PAIRS = 10_000_000  # rows of travel, connections or transfers
MAX_DEPOTS, MAX_CHARGERS, MAX_TYPES = 100, 200, 20
MAX_SHIFT = 240  # minutes that a task may be allowed to move
MAX_MINUTES = 1e6  # any time or delay, either side of zero
MAX_COST = 1e18


def check_size(source: str, tasks: int, scenarios: int = 0) -> None:
    for count, limit, what in (
        (tasks, MAX_TASKS, "tasks in a day"),
        (scenarios, MAX_SCENARIOS, "scenarios"),
        (tasks * scenarios, MAX_DELAYS, "tasks × scenarios"),
    ):
        if count > limit:
            raise InputError(f"{source}: {count:,} {what}, and the limit is {limit:,}")
