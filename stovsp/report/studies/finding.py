"""A study's finding in a few sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

from stovsp.policy.planner import OPERATORS
from stovsp.problem.scenarios import Kind
from stovsp.report.comparison import price
from stovsp.report.contrast import (
    changes,
    less_or_more,
    moved_in_words,
    negligible,
    worse_in_words,
    would_save,
)
from stovsp.report.studies.electric import buses_needed
from stovsp.report.studies.labels import label
from stovsp.report.terms import plain_name
from stovsp.report.words import capital, counted, joined
from stovsp.study.contrast import direction
from stovsp.study.figures import COST, KNOCK_ON
from stovsp.study.studies.findings import frontier
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import FLEET, Point, Steps, sweeps
from stovsp.study.table import Cover, Section

# Sweeps of these ask how the method fares, so the comparison of methods is their answer.
_OF_METHOD = ("training", "split", "days", "city")


@dataclass(frozen=True, eq=False)
class Finding:
    """The `answer` to the study's question, and its `basis`.

    `steps` tell of sweeps beyond the answer, and `more` of the study as written. `sweep` is the
    one that best shows the answer, and `figure` what the answer is measured in.
    """

    answer: list[str]
    basis: str = ""
    steps: Sequence[str] = ()
    more: Sequence[str] = ()
    sweep: Steps | None = None
    figure: str = KNOCK_ON

    @property
    def lines(self) -> list[str]:
        return [line for line in (*self.answer, self.basis, *self.steps, *self.more) if line]


def finding(results: Sequence[CellResult]) -> Finding:
    """A study asks about its first sweep, and about a second one if both are of rules."""
    base, swept = results[0], sweeps(results)
    as_written = [line for line in (*_as_written(base), *_smallest_fleet(results)) if line]
    electric, written = [each for each in swept if each.electric], Point(None, base)
    asks_fleet = base.cell.study.rules.fewest_vehicles and "charging_delay_minutes" in written.means
    if electric or asks_fleet or not written.keeps_timetable:
        points = electric[0].points if electric else [written]
        tested = next(point.section for point in points if point.means)
        assert tested is not None
        others = [joined(*_of_sweep(each)) for each in swept if each not in electric]
        return Finding(buses_needed(base, electric), _basis(tested), others, as_written)
    asked = [s for s in swept[:1] if _of_sweep(s) and not s.setting.startswith(_OF_METHOD)]
    if asked and all(each.setting.startswith("rules.") for each in swept[:2]):
        asked = swept[:2]
    # One that shows a change comes first, and has the chart.
    asked.sort(key=lambda s: (not s.start, not any(_clear(s, p) for p in _sides(s)[0])))
    others = [joined(*_of_sweep(each)) for each in swept if each not in asked]
    if not asked or (start := asked[0].start) is None or start.section is None:
        if (section := base.comparison.main) is None or base.obstacle:
            return Finding(as_written, steps=others)
        figure = KNOCK_ON if section.today in section.rivals else COST
        return Finding(as_written, _basis(section), others, figure=figure)
    answer = [*_of_sweep(asked[0]), *(joined(*_of_sweep(each)) for each in asked[1:])]
    cuts = [joined(*_told(each, cut)) for each in asked for cut in _sides(each)[1][:1]]
    basis = joined(_basis(start.section), _price_of_start(asked[0], start))
    return Finding(list(filter(None, answer)), basis, [*cuts, *others], as_written, asked[0])


def side_effects(steps: Steps, point: Point, other: Point) -> str:
    """All but knock-on that changes between two plans. What a step buys more of is no fault."""
    if other.means == point.means:
        return ""
    contrast, told = point.against(other), (KNOCK_ON, steps.limit)
    # Less delay at the end of trips mostly says again that there is less knock-on.
    better = changes(contrast, contrast.better, but=(*told, "delay_minutes"))
    worse = joined(worse_in_words(contrast, but=told), moved_in_words(point.means))
    if _priced(steps) and contrast.difference(COST).mean:
        what = "cost of each trip" if steps.setting.startswith("days") else "total cost"
        worse = joined(worse, f"The {what} is {less_or_more(contrast, COST)}.")
    return joined(better and f"Better: {better}.", worse or "No other figure gets worse.")


def _priced(steps: Steps) -> bool:
    """Cost says nothing where the thing that is swept has no price, or limits rule instead."""
    held = steps.points[0].result.cell.study.rules.holds_today
    return not (held or steps.setting.startswith((FLEET, "stress", "rules.retime")))


def _basis(section: Section) -> str:
    kind, days = section.scored_on, counted(section.days, "day")
    if kind.assumed:
        delays = "assumed delays, not measured ones"
    elif kind.drawn:
        delays = "delays simulated from past records"
    else:
        delays = {
            Kind.CROSS_REPLAY: "the delays recorded on each of the others",
            Kind.REPLAY: "the delays recorded then",
            Kind.PLANNING: "the same delays that it was planned for, which flatters it",
        }.get(kind, "delays that the planning never saw")
    text = f"This was tested on {days}, {'each ' * (section.days > 1)}under {delays}."
    if section.intervals_cover is Cover.DRAWS:
        text += " Intervals allow only for the luck of the draw."
    return text


def _price_of_start(steps: Steps, start: Point) -> str:
    """A step's price is on top of what the plan that it starts from already costs."""
    if not (today := start.against_today) or not today.worse:
        return ""
    worse, fewer = changes(today, today.worse), -today.difference("vehicles").mean
    text = f"The plan with {label(steps, start)} is itself worse than today's schedule in: {worse}."
    return text + f" It needs {counted(fewer, 'fewer vehicle', '.3g')}." * (fewer >= 0.05)


def _sides(steps: Steps) -> tuple[list[Point], list[Point]]:
    """The steps that the study asks about, and any the other way, each from the nearest."""
    points = [point for point in steps.points if point is not steps.start]
    points.sort(key=lambda point: abs(steps.rise(point)))
    less = [point for point in points if steps.rise(point) < 0]
    more = [point for point in points if point not in less]
    return (more, less) if more else (less, [])


def _clear(steps: Steps, point: Point) -> bool:
    saved = steps.saved(point)
    return bool(saved and direction(saved))


def _of_sweep(steps: Steps) -> list[str]:
    """The first step, and the first that shows a change. If none matters at all, the last."""
    points = _sides(steps)[0]
    if not points:
        return []
    if all((saved := steps.saved(point)) and negligible(saved) for point in points):
        return _told(steps, points[-1])
    clear = next((point for point in points if _clear(steps, point)), points[0])
    further = [joined(*_told(steps, clear))] if clear is not points[0] else []
    return [*_told(steps, points[0]), *further]


def _told(steps: Steps, point: Point) -> list[str]:
    name, start, saved = label(steps, point), steps.start, steps.saved(point)
    if start is None or saved is None:
        return [f"No schedule was found with {name}."]
    if stress := steps.setting.startswith("stress"):
        name += ", known in advance," if point.result.cell.retrained else ", as a surprise,"
    lines = [f"{capital(name)} {would_save(saved)}, against the plan with {label(steps, start)}."]
    lines.append(side_effects(steps, point, start))
    if stress and (today := point.against_today):
        lines.append(f"Against today's schedule, the plan then {would_save(today.saved)}.")
    return list(filter(None, lines))


def _as_written(base: CellResult) -> list[str]:
    """The first policy against today's schedule, and against the best of the other methods."""
    if (section := base.comparison.main) is None or base.obstacle:
        return [f"No plan was found within the limits as they stand ({base.obstacle.rstrip('.')})."]
    ours, held = section.means[base.policy], base.cell.study.rules.holds_today
    we, lines = "Today's schedule" if base.policy in OPERATORS else "The plan", []
    if section.today in section.rivals:
        lines = [_against(section, we, section.today), price(section, base.policy)]
        if held and ours == section.means[section.today]:
            lines = ["The plan is today's schedule: its search found nothing to gain."]
    # Under today's limits a plan is judged by its delay, and its cost says little.
    if best := section.strongest(KNOCK_ON if held else COST):
        contrast, count = section.rivals[best], len(section.rivals.keys() - OPERATORS)
        other = "the other method" if count == 1 else f"the best of {count} other methods"
        other += f" tried, which is {plain_name(best)}"
        if held:
            return [*lines, f"{we} {would_save(contrast.saved)} against {other}."]
        than = "than" if contrast.difference(COST).mean else "as"
        lines.append(f"{we} would cost {less_or_more(contrast, COST)} {than} {other}.")
        if section.today not in section.cards:
            than = " than with that method"
            lines.append(worse_in_words(contrast, than) or f"Nothing is worse{than}.")
            if "deterministic" in section.rivals:
                lines.append(_against(section, we, "deterministic"))
    return lines or [
        f"{we} has {ours[KNOCK_ON]:,.0f} minutes of knock-on delay a day, with "
        f"{ours['vehicles']:.4g} vehicles. The study has nothing to set it against."
    ]


def _against(section: Section, we: str, rival: str) -> str:
    contrast = section.rivals[rival]
    fleet, their_fleet = (f"{s.means['vehicles']:.4g}" for s in (contrast.ours, contrast.theirs))
    return (
        f"{we}, with {fleet} vehicles, {would_save(contrast.saved)} against "
        f"{plain_name(rival)}, which has {contrast.theirs.means[KNOCK_ON]:,.0f}"
        + (f" with {their_fleet} vehicles." if fleet != their_fleet else ".")
    )


def _smallest_fleet(results: Sequence[CellResult]) -> list[str]:
    if (fleet := frontier(results)) is None:
        return []
    level = f"as punctual as {plain_name(fleet.today)} ({fleet.on_time_share:.1%} on time)"
    if (saved := fleet.vehicles_saved) is None:
        return [f"No fleet tried is {level}."]
    if abs(saved) < 0.05:
        return [f"No smaller fleet tried is {level}."]
    need = counted(abs(saved), "fewer vehicle" if saved > 0 else "more vehicle", ".3g")
    lines = [f"To be {level}, the plan needs {'at least ' * fleet.at_least}{need}."]
    for point in (p for each in sweeps(results) if each.setting == FLEET for p in each.points):
        there = abs(point.means.get("vehicles", -1) - fleet.fleet + saved) < 1e-9
        if there and point.section and (worse := price(point.section, fleet.policy)):
            return [*lines, f"With that fleet, {worse[0].lower()}{worse[1:]}"]
    return lines
