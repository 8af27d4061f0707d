"""Measure one duty, and list the work rules that it breaks.

This is the statement of the rules that counts. The search prices duties with code of its own, and
keeps only what passes here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stovsp.drivers.pieces import Pieces
from stovsp.drivers.work_rules import WorkRules

ROUNDING = 1e-6


@dataclass(frozen=True)
class Gap:
    """The time between two pieces of a duty. The `free` part comes first, and then any `ride`.

    Last is the work of `taking_over` a vehicle. The gap must have the minutes `needed`. `kind` says
    what the free time is: "rest", "split", or "" if it is neither.
    """

    before: int
    after: int
    start: float
    minutes: float
    needed: float
    ride: float
    taking_over: float
    free: float
    changes_vehicle: bool
    kind: str


@dataclass(frozen=True)
class Breach:
    """A broken `rule`, by its key. `piece` is where it shows, if it is not about the whole duty."""

    rule: str
    used: float = 0.0
    limit: float = 0.0
    piece: int | None = None


@dataclass(frozen=True)
class Duty:
    """One driver's day, from sign-on at `start` to sign-off at `end`. Figures are in minutes."""

    pieces: tuple[int, ...]
    gaps: tuple[Gap, ...]
    start: float
    end: float
    driving: float
    ride_back: float
    rides: float
    vehicle_changes: int
    splits: int
    unpaid_rest: float
    work: float
    most_work: float  # that its rests allow
    overtime: float
    pay: float
    cost: float
    breaches: tuple[Breach, ...]

    @property
    def spread(self) -> float:
        return self.end - self.start


def check_duty(pieces: Pieces, rules: WorkRules, duty: Sequence[int]) -> Duty:
    """`duty` lists its pieces in order of time."""
    first, last = duty[0], duty[-1]
    gaps = [gap_between(pieces, rules, u, v) for u, v in pairwise(duty)]
    breaches = list(_breaches_at_reliefs(pieces, duty, gaps))
    home = pieces.origin[first] if rules.end_where_started else pieces.destination[last]
    ride_back = float(pieces.travel[pieces.destination[last], home])
    if np.isinf(ride_back):
        breaches.append(Breach("end_where_started", piece=last))
        ride_back = 0.0
    start = float(pieces.start[first] - pieces.sign_on[pieces.origin[first]])
    end = float(pieces.end[last] + ride_back + pieces.sign_off[home])

    rests = [gap for gap in gaps if gap.kind == "rest"]
    splits = [gap for gap in gaps if gap.kind == "split"]
    rested = _is_rested(rules, start, rests, splits)
    unpaid = _unpaid_rest(rules, start, end, rests) if rested else 0.0
    work = end - start - sum(gap.free for gap in splits) - unpaid
    driving = float(sum(pieces.driving[u] for u in duty))
    changes = sum(gap.changes_vehicle for gap in gaps)
    used = {
        "max_spread": end - start,
        "max_work": work,
        "max_driving": driving,
        "max_vehicle_changes": changes,
        "max_splits": len(splits),
        "max_driving_without_break": max(driving_spells(pieces, rules, first, gaps)),
        "max_without_meal": max(spells_without_meal(rules, start, end, gaps)),
    }
    for rule, amount in used.items():
        if amount > rules.limit(rule) + ROUNDING:
            breaches.append(Breach(rule, amount, rules.limit(rule)))
    if not rested and _reaches(work, rules.limit("rested_from")):
        breaches.append(Breach("rested_from", work, rules.limit("rested_from")))
    rest = sum(gap.free for gap in rests)
    if work > rules.limit("more_rest_over") + ROUNDING and not _reaches(rest, rules.more_rest):
        breaches.append(Breach("more_rest", rest, rules.more_rest))

    rides = sum(gap.ride for gap in gaps) + ride_back
    overtime = max(work - rules.limit("overtime_after"), 0.0)
    pay = max(work, rules.guaranteed_pay) + rules.overtime_premium * overtime
    cost = (
        rules.duty_cost
        + rules.pay_cost * pay
        + rules.spread_cost * (end - start)
        + rules.ride_cost * rides
        + rules.vehicle_change_cost * changes
        + rules.split_cost * len(splits)
    )
    return Duty(
        pieces=tuple(duty),
        gaps=tuple(gaps),
        start=start,
        end=end,
        driving=driving,
        ride_back=ride_back,
        rides=rides,
        vehicle_changes=changes,
        splits=len(splits),
        unpaid_rest=unpaid,
        work=work,
        most_work=min(
            rules.limit("max_work"),
            np.inf if rested else rules.limit("rested_from"),
            np.inf if _reaches(rest, rules.more_rest) else rules.limit("more_rest_over"),
        ),
        overtime=overtime,
        pay=pay,
        cost=cost,
        breaches=tuple(breaches),
    )


def gap_between(pieces: Pieces, rules: WorkRules, before: int, after: int) -> Gap:
    here, there = pieces.destination[before], pieces.origin[after]
    changes = pieces.vehicle[before] != pieces.vehicle[after]
    minutes = float(pieces.start[after] - pieces.end[before])
    if pieces.following[before] == after:  # a task that leaves late waits for its own vehicle
        minutes = max(minutes, 0.0)
    travel = float(pieces.travel[here, there])
    change = float(pieces.change[there]) if changes else 0.0
    taking_over = change if pieces.change_is_work else 0.0
    needed = change if here == there else travel + taking_over
    ride = travel if travel < np.inf else 0.0
    free = max(minutes - ride - taking_over, 0.0)
    may_leave = not pieces.tied[before]
    kind = ""
    if may_leave and _reaches(free, rules.limit("split_from")):
        kind = "split"
    elif (may_leave or rules.rest_anywhere) and _reaches(free, rules.shortest_rest):
        kind = "rest"
    start = float(pieces.end[before])
    return Gap(before, after, start, minutes, needed, ride, taking_over, free, changes, kind)


def _reaches(minutes: float, least: float) -> bool:
    return minutes >= least - ROUNDING


def _breaches_at_reliefs(pieces: Pieces, duty: Sequence[int], gaps: list[Gap]) -> Iterator[Breach]:
    for u in duty:
        if pieces.tied[u] and pieces.following[u] not in duty:
            yield Breach("reliefs", piece=u)
    for gap in gaps:
        if gap.minutes < -ROUNDING:
            yield Breach("overlap", -gap.minutes, piece=gap.after)
        elif not _reaches(gap.minutes, gap.needed):
            same_place = pieces.destination[gap.before] == pieces.origin[gap.after]
            rule = "change_minutes" if same_place else "driver_travel"
            yield Breach(rule, gap.minutes, gap.needed, gap.after)
        elif pieces.tied[gap.before] and pieces.following[gap.before] in set(duty) - {gap.after}:
            yield Breach("reliefs", piece=gap.before)


def _is_rested(rules: WorkRules, start: float, rests: list[Gap], splits: list[Gap]) -> bool:
    if not any(_reaches(rest.free, rules.meal_rest) for rest in rests):
        return False
    first = rests[0].start
    worked = first - start - sum(split.free for split in splits if split.start < first)
    return worked <= rules.limit("first_rest_within") + ROUNDING


def _unpaid_rest(rules: WorkRules, start: float, end: float, rests: list[Gap]) -> float:
    def parts(margin: float) -> list[float]:
        """Of each rest, what lies at least `margin` from both ends of the duty."""
        return [min(r.start + r.free, end - margin) - max(r.start, start + margin) for r in rests]

    most = rules.max_unpaid
    if any(_reaches(part, rules.meal_rest) for part in parts(rules.limit("centred_margin"))):
        most = rules.max_unpaid_centred or most
    counted = [p for p in parts(rules.unpaid_margin) if _reaches(p, rules.shortest_unpaid)]
    return min(sum(counted), most)


def driving_spells(
    pieces: Pieces, rules: WorkRules, first: int, gaps: Sequence[Gap]
) -> list[float]:
    """The minutes of driving between each two complete patterns of breaks."""
    patterns = rules.break_patterns
    spells = [float(pieces.driving[first])]
    breaks: list[float] = []
    for gap in gaps:
        breaks.append(gap.minutes + float(pieces.attend[gap.before]))
        if any(sum(_reaches(b, least) for b in breaks) >= count for count, least in patterns):
            spells.append(0.0)
            breaks = []
        spells[-1] += float(pieces.driving[gap.after])
    return spells


def meals_among(rules: WorkRules, gaps: Sequence[Gap]) -> list[Gap]:
    """A split counts as one."""
    return [gap for gap in gaps if gap.kind and _reaches(gap.free, rules.meal_rest)]


def spells_without_meal(
    rules: WorkRules, start: float, end: float, gaps: Sequence[Gap]
) -> list[float]:
    """The minutes before each meal, and then those before sign-off."""
    meals = meals_among(rules, gaps)
    begins = [start, *(meal.start + meal.free for meal in meals)]
    ends = [*(meal.start for meal in meals), end]
    return [until - since for since, until in zip(begins, ends, strict=True)]
