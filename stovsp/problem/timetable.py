"""The tasks of a day."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.instants import with_instants_chained

PLANNED_BLOCK = "planned_block"  # a further column, which history has beside the vehicles as run
STANDS = ("stand_before", "stand_after")  # further columns: minutes at the first and the last stop


@dataclass(frozen=True, eq=False)
class Timetable:
    """Parallel arrays in the order (start, end, row), so a vehicle's tasks have rising indices.

    Tasks of no length at one time are in the order that `with_instants_chained` gives them.
    Times are minutes on one clock. Adding `start_offset` and `end_offset` gives local times.
    Blank text is "", and a task with no `min_turn` of its own has NaN.
    """

    ids: np.ndarray
    start: np.ndarray
    end: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    route: np.ndarray
    vehicle_type: np.ndarray
    current_vehicle: np.ndarray
    min_turn: np.ndarray
    start_offset: np.ndarray
    end_offset: np.ndarray
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self):
            raise InputError("a day needs at least one task")
        if len(self.index) < len(self):
            raise InputError("task ids must differ")
        if not (self.end >= self.start).all():
            raise InputError(f"task {self.ids[np.argmin(self.length)]} ends before it starts")

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> dict[str, int]:
        return {task: i for i, task in enumerate(self.ids)}

    @cached_property
    def length(self) -> np.ndarray:
        return self.end - self.start

    @cached_property
    def hour(self) -> np.ndarray:
        """The local hour, 0 to 23, in which each task starts."""
        return ((self.start + self.start_offset) // 60).astype(np.int64) % 24

    @cached_property
    def has_planned(self) -> bool:
        return any(self.columns.get(PLANNED_BLOCK, ()))

    @property
    def todays_vehicle(self) -> np.ndarray:
        """What plans are set against: the planned blocks, which hold no hindsight, if any."""
        return self.columns[PLANNED_BLOCK] if self.has_planned else self.current_vehicle

    def local_times(self, form: str) -> dict[str, np.ndarray | list[str]]:
        """The columns `start` and `end` of a frame, since midnight where each happens."""
        times = {"start": self.start + self.start_offset, "end": self.end + self.end_offset}
        if form == "minutes":
            return dict(times)
        if form == "clock":
            return {name: list(map(clock_text, each)) for name, each in times.items()}
        if form == "timedelta":
            return {name: np.rint(60 * each).astype("m8[s]") for name, each in times.items()}
        raise InputError(f"times = {form!r}: should be 'minutes', 'clock' or 'timedelta'")

    def numbers(self, column: str) -> np.ndarray:
        """One of the further columns. It is NaN where blank, or if there is no such column."""
        if column not in self.columns:
            return np.full(len(self), np.nan)
        return np.array([as_number(value) for value in self.columns[column].tolist()])

    def stands(self, column: str) -> np.ndarray:
        """One of STANDS, which is 0 where it is not given."""
        return np.nan_to_num(self.numbers(column))

    def of_tasks(self, tasks: np.ndarray) -> "Timetable":
        """The timetable of just these `tasks` (rising)."""
        names = [each.name for each in fields(self) if each.name != "columns"]
        arrays = {name: getattr(self, name)[tasks] for name in names}
        columns = {name: values[tasks] for name, values in self.columns.items()}
        return Timetable(**arrays, columns=columns)

    def others(self, task_ids: Collection[str]) -> np.ndarray:
        """The indices of the tasks that are not among `task_ids`."""
        left_out = set(task_ids)
        return np.flatnonzero([task not in left_out for task in self.ids])

    def during(self, first_hour: float, last_hour: float) -> np.ndarray:
        """Which tasks start from one local hour up to another. The span may cross midnight."""
        since = ((self.start + self.start_offset) / 60 - first_hour) % 24
        return since < ((last_hour - first_hour) % 24 or 24)


def cancel_costs(tasks: Timetable, default: float) -> np.ndarray:
    """What it costs to drop each task: its own `cancel_cost`, or else `default`."""
    own = tasks.numbers("cancel_cost")
    return np.where(np.isnan(own), default, own)


def as_number(value: object) -> float:
    return float(str(value).replace(",", ".") or "nan")


_TEXT = ("origin", "destination", "route", "vehicle_type", "current_vehicle")
_NUMBERS = {"start": 0.0, "end": 0.0, "min_turn": np.nan, "start_offset": 0.0, "end_offset": 0.0}


def make_timetable(
    columns: Mapping[str, object], forced: Collection[tuple[str, str]] = ()
) -> tuple[Timetable, np.ndarray]:
    """A timetable from named columns in any row order, and the row that each task came from."""
    given = {name: np.asarray(values, dtype=object) for name, values in columns.items()}
    order = np.lexsort((given["end"].astype(float), given["start"].astype(float)))
    order = with_instants_chained(given, order, forced)
    rest = {name: values[order] for name, values in given.items()}
    ids = rest.pop("task_id")
    text = {name: rest.pop(name, np.full(len(ids), "", dtype=object)) for name in _TEXT}
    numbers = {
        name: rest.pop(name, np.full(len(ids), blank)).astype(float)
        for name, blank in _NUMBERS.items()
    }
    return Timetable(ids=ids, **text, **numbers, columns=rest), order


def clock_text(minutes: float) -> str:
    """`H:MM`, or `H:MM:SS` where seconds matter. Hours may pass 24."""
    seconds = round(abs(minutes) * 60)
    text = f"{'-' if minutes < 0 else ''}{seconds // 3600}:{seconds // 60 % 60:02}"
    return f"{text}:{seconds % 60:02}" if seconds % 60 else text
