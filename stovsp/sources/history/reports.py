"""What is said of one end of a trip, and how far it can be relied on."""

from enum import Enum, IntEnum
from typing import NamedTuple

NEAR = 120  # seconds: a prediction made no further ahead stands in for the event
LAST_STRETCH = 300  # timetabled seconds, over which a stop's delay is carried to the trip's end
LONGEST_DELAY = 12 * 3600  # seconds; beyond it, a time is of another day's run


class End(Enum):
    DEPARTURE = 0
    ARRIVAL = 1


class Basis(IntEnum):
    """What a report rests on."""

    SKIPPED = 0  # an update says that the stop was skipped
    HALF_A_DAY_OUT = 1  # an update gives a time that cannot be of this run
    TIMETABLE = 2  # updates only repeat the timetable
    IMPLIED = 3  # an update gives a delay elsewhere on the trip
    STATED = 4  # an update gives the time, or the delay at that stop
    AFTER_A_GAP = 5  # a position has the vehicle there, and none has it on its way in
    APPROACH = 6  # a position has the vehicle nearly there
    STANDING = 7  # a position has the vehicle there, just after one that has it on its way


class Report(NamedTuple):
    """Times are seconds since 1970, and the newest report sorts last.

    `lead` is how far `time` lay ahead of the vehicle's last measurement, and infinite for one that
    cannot be relied on.
    """

    measured: int
    published: int
    basis: Basis
    lead: float
    time: float
    certain: bool = True

    @property
    def usable(self) -> bool:
        return self.lead <= NEAR

    @property
    def observed(self) -> bool:
        return self.basis in (Basis.STATED, Basis.STANDING) and self.certain and self.lead <= 0

    @property
    def from_positions(self) -> bool:
        return self.basis in (Basis.AFTER_A_GAP, Basis.APPROACH, Basis.STANDING)
