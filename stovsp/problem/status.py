"""What has happened so far today, as a control room knows it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Status:
    """Each array has an entry for each task. Times are on the day's one clock, or NaN.

    A task that is `listed` and has no actual time has not left. One that is not listed has no
    delay of its own so far. `vehicle` is the one that really took the task, or "" for the planned.
    """

    listed: np.ndarray
    actual_start: np.ndarray
    actual_end: np.ndarray
    expected_start: np.ndarray
    expected_end: np.ndarray
    cancelled: np.ndarray
    vehicle: np.ndarray


def nothing_reported(tasks: int) -> Status:
    return Status(
        listed=np.zeros(tasks, bool),
        actual_start=np.full(tasks, np.nan),
        actual_end=np.full(tasks, np.nan),
        expected_start=np.full(tasks, np.nan),
        expected_end=np.full(tasks, np.nan),
        cancelled=np.zeros(tasks, bool),
        vehicle=np.full(tasks, "", object),
    )
