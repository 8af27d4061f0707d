"""What the simulator tells a dispatcher as the day unfolds, and what it gets back."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from stovsp.compiled import lean
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule

HAIR = 1e-7  # minutes after its time that a decision is made, so that it sees what happens then

# When a task was handed to its vehicle, left and arrived. Each is NaN until it has happened.
TIMES = np.dtype([("began", "f8"), ("left", "f8"), ("ended", "f8")])
# The `last` task that a vehicle began, or NONE. It is `due` to be free at `place`, or NaN while it
# is on that task. A `pinned` one must go on with its next task.
WHEREABOUTS = np.dtype([("last", "i8"), ("place", "i8"), ("due", "f8"), ("pinned", "?")])


class Seen(NamedTuple):
    """All that a dispatcher is told: TIMES for each task, and WHEREABOUTS for each vehicle."""

    tasks: np.ndarray
    fleet: np.ndarray


class Orders(NamedTuple):
    """The day as it is now planned, and each vehicle's `next` task.

    `changed` marks the tasks that have just got a new connection. None leaves before its time in
    `not_before`.
    """

    following: np.ndarray
    next: np.ndarray
    changed: np.ndarray
    not_before: np.ndarray


@dataclass(frozen=True, eq=False)
class Dispatched:
    """Tasks × scenarios: what came to follow each, and how often its connection was changed."""

    following: np.ndarray
    changes: np.ndarray
    change_cost: float


class ControlRoom(Protocol):
    """One day's dispatching. `places` has where each vehicle begins, or NONE for a garage."""

    @property
    def places(self) -> np.ndarray: ...

    def decide(self, now: float, seen: Seen) -> Orders: ...


class Dispatcher(Protocol):
    """It is made for one day, and knows only what is known in the morning."""

    @property
    def change_cost(self) -> float: ...

    def control_room(self, schedule: Schedule) -> ControlRoom: ...

    def replay(
        self, schedule: Schedule, scenarios: Scenarios
    ) -> tuple[np.ndarray, np.ndarray, Dispatched]:
        """The starts, ends and changes that the simulator would give, by compiled code."""


def first_decision(starts: np.ndarray, every: float) -> float:
    return float(starts.min() // every + 1) * every


@lean
def look(now: float, starts: np.ndarray, ends: np.ndarray, gate: np.ndarray, seen: Seen) -> None:
    """Copy the times that lie in the past. No delay reaches a dispatcher in any other way."""
    for v in range(len(starts)):
        left = starts[v] + max(gate[v], 0.0)
        arrived = ends[v] <= now
        seen.tasks[v].began = starts[v] if starts[v] <= now else np.nan
        seen.tasks[v].ended = ends[v] if arrived else np.nan
        seen.tasks[v].left = min(left, ends[v]) if left <= now or arrived else np.nan
