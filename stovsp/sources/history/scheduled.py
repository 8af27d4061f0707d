"""Find TIDES' performed trips in the feed, and say what it adds to them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import DAY, read_times
from stovsp.sources.history.matching import RENAMED, warn_if_out_of_date
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.service_clock import on_service_clock

_TIMES = ("start", "end", "actual_start", "actual_end")
_EXTRA = ("add", "dup", "uns")


@dataclass
class Scheduled:
    """Counts, over an import's tables, the `trips` sought and those `renamed` or `lost`."""

    planned: Planned
    reading: Reading
    trips: int = 0
    renamed: int = 0
    lost: int = 0

    def known(self, table: Table, date: np.ndarray) -> dict[str, np.ndarray]:
        """What the feed says of each row's trip. A trip whose id has changed is given the feed's.

        A run by frequency, or a copy, has times of its own.
        """
        planned, cells = self.planned, table.cells
        known = {name: np.full(len(table), "", dtype=object) for name in cells}
        moments = read_times(table, _TIMES, "minutes", self.reading.date_order)
        start = 60 * on_service_clock(moments, date, planned.zone)[0]
        # Where a table has scheduled ids, a performed id that is like one of the feed's is chance.
        sought = cells["trip_id_scheduled"] != ""
        for row in np.flatnonzero((sought | ~sought.any()) & np.isfinite(date)):
            extra = cells["schedule_relationship"][row].lower().startswith(_EXTRA)
            if not extra:
                self._find(cells, int(row), int(date[row]), start[row])
            if (task := cells["task_id"][row]) in planned.trips:
                said = planned.cells(task, date[row])
                if extra or task in planned.by_headway:
                    said |= {"start": "", "end": "", "block_id": ""}
                for name, value in said.items():
                    known[name][row] = value
        return known

    def _find(self, cells: dict[str, np.ndarray], row: int, date: int, start: float) -> None:
        planned = self.planned
        self.trips += 1
        trip = planned.trips.get(cells["task_id"][row])
        if trip and planned.runs_on(trip, date):
            return
        route, direction, origin = (cells[c][row] for c in ("route", "direction_id", "origin"))
        fitting = [
            name
            for name in (planned.starting(route, start, direction) if np.isfinite(start) else ())
            if planned.runs_on(planned.trips[name], date)
            and (not origin or planned.calls(name).is_bay_of(origin, 0))
        ]
        if len(fitting) == 1:
            cells["task_id"][row] = cells["trip_id_scheduled"][row] = fitting[0]
            self.renamed += 1
        elif trip or cells["trip_id_scheduled"][row]:
            self.lost += 1

    def put_on_the_feeds_day(
        self, table: Table, known: dict[str, np.ndarray], date: np.ndarray
    ) -> None:
        """A clock time alone does not say which day it is of, as 0:20 may be the feed's 24:20."""
        columns, order = _TIMES[:2], self.reading.date_order
        theirs = read_times(Table(table.name, known, table.rows), columns, "minutes", order)
        for column, own, feeds in zip(
            columns, read_times(table, columns, "minutes", order), theirs, strict=True
        ):
            minutes = own.minutes + DAY * np.round((feeds.minutes - own.minutes) / DAY)
            bare = np.isnan(own.date) & np.isnan(own.offset) & (table[column] != "")
            bare &= np.isnan(table.floats(column))  # a number's unit is not settled yet
            settled = (minutes > own.minutes) | (np.abs(minutes - feeds.minutes) < 1 / 60)
            for row in np.flatnonzero(bare & settled):
                table[column][row] = self.planned.time(60 * minutes[row], date[row])

    def report(self, tally: Tally) -> None:
        tally.notes += Counter({RENAMED: self.renamed})
        warn_if_out_of_date(self.planned, self.trips, self.renamed, self.lost)
