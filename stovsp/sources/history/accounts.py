"""All that an archive says of one run, and which vehicle and times to take from it.

Nothing here depends on the order in which it was said, or on how ids sort.
"""

import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from stovsp.sources.history.calls import Calls
from stovsp.sources.history.entities import NO_VEHICLE, Vehicle
from stovsp.sources.history.matching import Run
from stovsp.sources.history.positions import Fix, Track
from stovsp.sources.history.reports import NEAR, Basis, End, Report


class State(IntEnum):
    """Of two that one snapshot gives, the greater holds."""

    CANCELLED = 0
    RUNNING = 1
    REROUTED = 2


@dataclass(slots=True)
class Account:
    """What was said of one vehicle on a run: its track, and the newest report of each basis.

    It was named from `first` to `last`, and `in_updates` if by a trip update once the run was due.
    """

    first: float = math.inf
    last: float = 0
    in_updates: bool = False
    reports: dict[tuple[End, Basis], Report] = field(default_factory=dict)
    track: Track | None = None

    def seen(self, moment: float) -> None:
        self.first = min(self.first, moment)
        self.last = max(self.last, moment)

    def record(self, end: End, report: Report | None) -> None:
        if report:
            key = end, report.basis
            self.reports[key] = max(report, self.reports.get(key, report))

    def follow(self, fix: Fix) -> None:
        self.track = self.track or Track()
        self.track.add(fix)

    def __add__(self, other: "Account") -> "Account":
        both = Account(
            first=min(self.first, other.first),
            last=max(self.last, other.last),
            in_updates=self.in_updates or other.in_updates,
            reports=dict(self.reports),
            track=self.track or other.track,
        )
        if self.track and other.track:
            both.track = self.track + other.track
        for (end, _), report in other.reports.items():
            both.record(end, report)
        return both

    def updated(self, end: End) -> Report | None:
        """The newest that updates say, but nothing less than a time undoes an observed one."""
        reports = {basis: report for (side, basis), report in self.reports.items() if side == end}
        if (stated := reports.get(Basis.STATED)) and stated.observed:
            return stated
        stray = reports.pop(Basis.HALF_A_DAY_OUT, None)
        if (skipped := reports.get(Basis.SKIPPED)) and not (stated and stated > skipped):
            return skipped
        return max(reports.values(), default=stray)

    def arrival(self, calls: Calls, zero: int) -> Report | None:
        """By the updates, unless they have no usable time or the vehicle was seen to belie it."""
        said = self.updated(End.ARRIVAL)
        seen = self.track.arrival(calls, zero) if self.track else None
        if not (said and seen):
            return said or seen
        if said.basis == Basis.SKIPPED:
            return said
        belied = seen.observed and abs(seen.time - said.time) > NEAR
        return seen if belied or not said.usable else said


class Outcome(NamedTuple):
    """`vehicle` is the one that finished the run, and so carries its delay on."""

    vehicle: Vehicle
    departure: Report | None
    arrival: Report | None
    cancelled: bool


@dataclass(slots=True)
class Sighting:
    """`run` and `state` are the newest, each after the moment at which it was said.

    An update is `tracked` if it names a vehicle or has a time of measurement. Those that are not,
    and give the timetable to the second, are kept apart in `repeats`.
    """

    run: tuple[int, Run]
    state: tuple[int, State] = (0, State.RUNNING)
    accounts: dict[Vehicle, Account] = field(default_factory=dict)
    repeats: Account | None = None
    tracked: bool = False
    begun: bool = False
    renamed: bool = False

    @property
    def rerouted(self) -> bool:
        return self.state[1] == State.REROUTED

    def account(self, vehicle: Vehicle) -> Account:
        if vehicle not in self.accounts:
            self.accounts[vehicle] = Account()
        return self.accounts[vehicle]

    def outcome(self, calls: Calls, zero: int) -> Outcome:
        """`calls` are those of its trip, and count their seconds from `zero`."""
        named = {vehicle: each for vehicle, each in self.accounts.items() if vehicle.name}
        claims = {vehicle: _claim(each, calls, zero) for vehicle, each in named.items()}
        best = max(claims.values(), default=None)
        finishers = [vehicle for vehicle, claim in claims.items() if claim == best]
        account = sum((named[each] for each in finishers), self.accounts.get(NO_VEHICLE, Account()))
        arrival = account.arrival(calls, zero)
        ran = bool(arrival and arrival.observed)  # some feeds withdraw a trip once it is over
        if self.repeats and (repeat := self.repeats.updated(End.ARRIVAL)):
            if self._bears_out(repeat, arrival):
                account += self.repeats
                arrival = account.arrival(calls, zero)
            elif arrival is None:
                arrival = repeat._replace(basis=Basis.TIMETABLE, lead=math.inf)
        departure = account.updated(End.DEPARTURE)
        if not (departure and departure.usable):  # the vehicle that set out may have been relieved
            others = (each.updated(End.DEPARTURE) for each in named.values())
            departure = max((each for each in others if each and each.observed), default=departure)
        return Outcome(
            vehicle=finishers[0] if len(finishers) == 1 else NO_VEHICLE,
            departure=departure,
            arrival=arrival,
            cancelled=self.state[1] == State.CANCELLED and not ran,
        )

    def _bears_out(self, repeat: Report, arrival: Report | None) -> bool:
        """Whether the run was really on time. Feeds fall back on the timetable for a lost bus."""
        if self.tracked:
            return False
        if arrival is None:
            return any(account.track for account in self.accounts.values())
        settled = arrival.observed or arrival.from_positions
        return not settled and abs(arrival.time - repeat.time) <= NEAR


def _claim(account: Account, calls: Calls, zero: int) -> tuple[float, ...]:
    """The greatest is that of the vehicle which finished the run."""
    arrival = account.arrival(calls, zero)
    if arrival and arrival.usable and arrival.basis != Basis.AFTER_A_GAP:
        # A bus that signs on to a trip which has ended comes second.
        when = -arrival.time if arrival.observed else arrival.measured
        return 1, account.in_updates, arrival.observed, when, -account.first
    on_the_way = not (arrival and arrival.from_positions and account.first >= arrival.time)
    return 0, account.in_updates, on_the_way, account.last, -account.first
