"""What a sweep of a limit says: what more of it buys, and what less of it costs."""

from collections.abc import Sequence
from dataclasses import dataclass

from stovsp.learning.intervals import Estimate
from stovsp.solvers.limits import moved_limit
from stovsp.study.comparison import Cover
from stovsp.study.studies.design import ALLOW
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import FLEET, Steps, beside, main_section, sweeps


@dataclass(frozen=True)
class Frontier:
    """`policy` against `today`, the operator's schedule or else the plan that ignores delays.

    `minutes_saved` is knock-on a day. `vehicles_saved` is None if no fleet tried is as punctual as
    today. `at_least` says that the smallest fleet tried still was.
    """

    policy: str
    today: str
    scored_on: str
    fleet: float
    on_time_share: float
    minutes_saved: Estimate
    vehicles_saved: float | None
    at_least: bool
    intervals_cover: Cover


@dataclass(frozen=True)
class Step:
    """One allowance. `most` is the limit that it gives, and `used` what the plan takes of that.

    The savings are of knock-on minutes a day: against today, and against the sweep's plan with no
    allowance on this limit. A step that is out of reach has only its `obstacle`.
    """

    allowance: str
    most: float
    obstacle: str = ""
    used: float | None = None
    saved: Estimate | None = None
    bought: Estimate | None = None
    worse: str = ""


@dataclass(frozen=True)
class Purchase:
    """A sweep of the allowance on `limit`, with the allowances `beside` it held fixed."""

    limit: str
    policy: str
    beside: dict[str, str]
    today: float
    todays_knock_on: float
    steps: list[Step]
    scored_on: str
    intervals_cover: Cover


def frontier(results: Sequence[CellResult]) -> Frontier | None:
    points = {
        result.cell.value: main_section(result.comparison.sections)
        for result in results
        if result.cell.setting == FLEET
    }
    if not (now := points.get(0)) or not now.means:
        return None
    policy = next(iter(now.means))
    today = next((name for name in ("current", "deterministic") if name in now.means), policy)
    if (change := now.difference(today, "knock_on_minutes")) is None:
        return None
    theirs = now.means[today]
    enough = {
        extra: section.means[policy]["vehicles"]
        for extra, section in points.items()
        if section and policy in section.means
        if section.means[policy]["on_time_share"] >= theirs["on_time_share"]
    }
    return Frontier(
        policy=policy,
        today=today,
        scored_on=now.scored_on,
        fleet=theirs["vehicles"],
        on_time_share=theirs["on_time_share"],
        minutes_saved=change.difference.scaled(-1),
        vehicles_saved=theirs["vehicles"] - min(enough.values()) if enough else None,
        at_least=min(points) in enough and min(points) < 0,
        intervals_cover=now.intervals_cover,
    )


def purchase(sweep: Steps) -> Purchase | None:
    """None unless the sweep is of one allowance, and sets another policy against `current`."""
    limit, points = sweep.setting.removeprefix(ALLOW), sweep.points
    known = next((p.section for p in points if p.section and "current" in p.section.means), None)
    policy = next((point.result.policy for point in points if point.result.policy), "current")
    if limit == sweep.setting or known is None or policy == "current":
        return None
    today, steps = known.means["current"], []
    unmoved = sweep.start in points and sweep.start.amount == 0
    for point in points:
        allowance = point.result.cell.study.rules.allow[limit]
        most = moved_limit(limit, today[limit], allowance)
        if point.section is None or not point.means:
            steps.append(Step(allowance, most, point.result.obstacle))
            continue
        bought, worse = (
            sweep.saved(point) if unmoved else None,
            point.section.worse_in_words(policy),
        )
        steps.append(
            Step(allowance, most, "", point.means[limit], point.against_today, bought, worse)
        )
    return Purchase(
        limit, policy, beside(points[0].result), today[limit], today["knock_on_minutes"], steps,
        known.scored_on, known.intervals_cover,
    )  # fmt: skip


def purchases(results: Sequence[CellResult]) -> list[Purchase]:
    return [found for sweep in sweeps(results) if (found := purchase(sweep))]
