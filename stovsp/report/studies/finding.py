"""A study's finding in a few sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stovsp.policy.planner import OPERATORS
from stovsp.problem.resources import OF_PRACTICES
from stovsp.problem.rules import OF_DUTIES
from stovsp.problem.scenarios import Kind
from stovsp.report.comparison import against_in_words, first_rival, price
from stovsp.report.contrast import (
    changes,
    less_or_more,
    moved_in_words,
    negligible,
    nothing_worse,
    with_fleet,
    worse_in_words,
    would_save,
)
from stovsp.report.studies.electric import buses_needed
from stovsp.report.studies.labels import label
from stovsp.report.terms import plain_name
from stovsp.report.words import capital, counted, joined
from stovsp.study.contrast import Contrast, direction
from stovsp.study.figures import COST, KNOCK_ON
from stovsp.study.studies.findings import frontier
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import FLEET, Point, Steps, sweeps
from stovsp.study.table import Cover, Section

# Sweeps of these ask how the method fares, so the comparison of methods is their answer.
_OF_METHOD = ("training", "split", "days", "city")


@dataclass(frozen=True, eq=False)
class Finding:
    """The `answer` to the study's question in one sentence, and its `basis`.

    `figures` says in words what a page shows as key figures, which come from `contrast`, the plan
    set `against` another. `warnings` must be read with the answer. `rival` tells of the best other
    method, and `more` of all else. `sweep` is the one that best shows the answer, and `figure`
    what the plans were made to lower.
    """

    answer: str
    figures: Sequence[str] = ()
    warnings: Sequence[str] = ()
    rival: Sequence[str] = ()
    basis: str = ""
    more: Sequence[str] = ()
    contrast: Contrast | None = None
    against: str = "today"
    sweep: Steps | None = None
    figure: str = KNOCK_ON
    electric: bool = False

    @property
    def lead(self) -> list[str]:
        return list(filter(None, (self.answer, *self.figures, *self.warnings, *self.rival)))

    @property
    def lines(self) -> list[str]:
        return list(filter(None, (*self.lead, self.basis, *self.more)))


def finding(results: Sequence[CellResult]) -> Finding:
    """A study asks about its first sweep, and about a second one if both are of rules."""
    base, swept = results[0], sweeps(results)
    plain = _as_written(base)
    last = [*plain.lead, *_smallest_fleet(results)]
    electric, written = [each for each in swept if each.electric], Point(None, base)
    asks_fleet = base.cell.study.rules.fewest_vehicles and "charging_delay_minutes" in written.means
    if electric or asks_fleet or not written.keeps_timetable:
        points = electric[0].points if electric else [written]
        tested = next(point.section for point in points if point.means)
        assert tested is not None
        others = [joined(*_of_sweep(each)) for each in swept if each not in electric]
        answer, *rest = buses_needed(base, electric)
        more, today = [*rest, *others, *last], written.against_today
        return Finding(answer, basis=_basis(tested), more=more, contrast=today, electric=True)
    asked = [s for s in swept[:1] if _of_sweep(s) and not s.setting.startswith(_OF_METHOD)]
    if asked and all(each.setting.startswith("rules.") for each in swept[:2]):
        asked = swept[:2]
    # One that shows a change comes first, and has the chart.
    asked.sort(key=lambda s: (not s.start, not any(_clear(s, p) for p in _sides(s)[0])))
    others = [joined(*_of_sweep(each)) for each in swept if each not in asked]
    if not asked or (start := asked[0].start) is None or start.section is None:
        return replace(plain, more=[*_smallest_fleet(results), *others])
    steps, (point, *further) = asked[0], _telling(asked[0]) or [start]
    answer, *figures = _step(steps, point)
    cuts = [joined(*_told(each, cut)) for each in asked for cut in _sides(each)[1][:1]]
    more = [joined(*_told(steps, each)) for each in further]
    more += [joined(*_of_sweep(each)) for each in asked[1:]]
    return Finding(
        answer,
        figures,
        _beside_today(steps, point),
        basis=_basis(start.section),
        more=[*more, *cuts, *others, *last],
        contrast=point.against(start) if point.means else None,
        against="at the start",
        sweep=steps,
        figure=COST if _priced(steps) else KNOCK_ON,
    )


def side_effects(steps: Steps, point: Point, other: Point) -> str:
    """All but knock-on that changes between two plans. What a step buys more of is no fault."""
    if other.means == point.means:
        return ""
    contrast = point.against(other)
    told = OF_DUTIES if steps.of_drivers else (KNOCK_ON, steps.limit)
    # Less delay at the end of trips mostly says again that there is less knock-on.
    gains = contrast.notable(contrast.better)
    better = changes(contrast, gains, but=(*told, "delay_minutes", *OF_PRACTICES))
    worse, cost = worse_in_words(contrast, but=told, brief=True), ""
    if _priced(steps) and contrast.difference(COST).mean:
        what = "cost of each trip" if steps.setting.startswith("days") else "total cost"
        cost = f"The {what} is {less_or_more(contrast, COST)}."
    return joined(better and f"Better: {better}.", worse, moved_in_words(point.means), cost)


def would_need(point: Point, other: Point) -> str:
    """The duties and pay of a step in a sweep of the work rules."""
    if "duties" not in point.means:
        return "would leave work for which no legal duty was found"
    told = []
    for name, unit in zip(OF_DUTIES, ("duties", "hours of pay"), strict=True):
        told.append(f"{point.means[name]:,.1f} {unit}")
        if name in other.means and other is not point:
            told[-1] += f" against {other.means[name]:,.1f}"
    return f"would need {', and '.join(told)}"


def _priced(steps: Steps) -> bool:
    """Cost says nothing where what is swept has no price or is one, or where limits rule."""
    held = steps.points[0].result.cell.study.rules.holds_today
    unpriced = steps.of_drivers or steps.setting.startswith((FLEET, "stress", "rules.retime"))
    return not (held or unpriced or steps.setting.endswith("_cost"))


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


def _beside_today(steps: Steps, point: Point) -> list[str]:
    """A step's price is on top of what the plan that it starts from already costs."""
    if not point.means or not (today := point.against_today):
        return []
    fleet, theirs = with_fleet(today), steps.start and steps.start.against_today
    if not (steps.setting.startswith("stress") or (theirs and theirs.worse)):
        return []
    saving = (
        f"Against today's schedule in the same conditions, the plan with {label(steps, point)} "
        f"{would_save(today.saved)}, {fleet}."
    )
    worse = worse_in_words(today, " than today", but=(KNOCK_ON, "vehicles"), brief=True)
    return [joined(saving, worse)]


def _sides(steps: Steps) -> tuple[list[Point], list[Point]]:
    """The steps that the study asks about, and any the other way, each from the nearest."""
    points = [point for point in steps.points if point is not steps.start]
    points.sort(key=lambda point: abs(steps.rise(point)))
    less = [point for point in points if steps.rise(point) < 0]
    more = [point for point in points if point not in less]
    return (more, less) if more else (less, [])


def _clear(steps: Steps, point: Point) -> bool:
    if steps.of_drivers:
        if not (steps.start and "duties" in point.means and "duties" in steps.start.means):
            return False
        contrast = point.against(steps.start)
        return not {*contrast.better, *contrast.worse}.isdisjoint(OF_DUTIES)
    saved = steps.saved(point)
    return bool(saved and direction(saved))


def _telling(steps: Steps) -> list[Point]:
    """The first step, and the first that shows a change. If none matters at all, the last."""
    points = _sides(steps)[0]
    if steps.of_drivers:
        return [point for point in points if _clear(steps, point)][:1] or points[-1:]
    if all((saved := steps.saved(point)) and negligible(saved) for point in points):
        return points[-1:]
    clear = next((point for point in points if _clear(steps, point)), points[0])
    return list(dict.fromkeys([points[0], clear]))


def _of_sweep(steps: Steps) -> list[str]:
    return [line for point in _telling(steps) for line in _told(steps, point)]


def _told(steps: Steps, point: Point) -> list[str]:
    return [*_step(steps, point), *_beside_today(steps, point)]


def _step(steps: Steps, point: Point) -> list[str]:
    name, start, saved = label(steps, point), steps.start, steps.saved(point)
    if start is None or saved is None:
        return [f"No schedule was found with {name}."]
    if steps.of_drivers:
        return [
            f"{capital(name)} {would_need(point, start)}, compared with {label(steps, start)}.",
            side_effects(steps, point, start),
        ]
    if steps.setting.startswith("stress"):
        name += ", known in advance," if point.result.cell.retrained else ", as a surprise,"
    contrast, fleet = point.against(start), ""
    if steps.limit != "vehicles" and not contrast.slight("vehicles"):
        fleet = f", and {with_fleet(contrast)}"
    return [
        f"{capital(name)} {would_save(saved)}, against the plan with {label(steps, start)}{fleet}.",
        side_effects(steps, point, start),
    ]


def _as_written(base: CellResult) -> Finding:
    """The first policy against today, or a plan that ignores delay, and then the best rival."""
    if (section := base.comparison.main) is None or base.obstacle:
        why = base.obstacle.rstrip(".")
        return Finding(f"No plan was found within the limits as they stand ({why}).")
    ours, basis = section.means[base.policy], _basis(section)
    if (rival := first_rival(section)) is None:
        alone = (
            f"“{base.policy}” has {ours[KNOCK_ON]:,.0f} minutes of knock-on delay a day, with "
            f"{ours['vehicles']:.4g} vehicles, and the study has nothing to set it against."
        )
        return Finding(alone, basis=basis)
    contrast, held = section.rivals[rival], base.cell.study.rules.holds_today
    answer, figures = against_in_words(section, rival), [_worse_than(rival, contrast)]
    if today := rival == section.today:
        figures = [price(section, base.policy)]
        if held and ours == section.means[rival]:
            answer, figures = "The plan is today's schedule: its search found nothing to gain.", []
    return Finding(
        answer,
        figures,
        rival=_best_rival(section, rival, held),
        basis=basis,
        contrast=contrast,
        against="today" if today else rival,
        figure=KNOCK_ON if today else COST,
    )


def _best_rival(section: Section, told: str, held: bool) -> list[str]:
    """Under today's limits a plan is judged by its delay, and its cost says little."""
    if (best := section.strongest(KNOCK_ON if held else COST)) is None or (held and best == told):
        return []
    contrast, count = section.rivals[best], len(section.rivals.keys() - OPERATORS)
    which = "The other method" if count == 1 else f"The best of {count} other methods"
    gain = f"would cost {less_or_more(contrast, COST)}"
    gain = would_save(contrast.saved) if held else gain
    line = f"{which} tried is {plain_name(best)}, and against it “{section.policy}” {gain}"
    return [f"{line}, {with_fleet(contrast)}.", _worse_than(best, contrast) * (best != told)]


def _worse_than(rival: str, contrast: Contrast) -> str:
    than = f" than “{rival}”"
    return worse_in_words(contrast, than, brief=True) or nothing_worse(contrast, than)


def _smallest_fleet(results: Sequence[CellResult]) -> list[str]:
    if (fleet := frontier(results)) is None:
        return []
    level = f"as punctual as “{fleet.today}” ({fleet.on_time_share:.1%} on time)"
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
