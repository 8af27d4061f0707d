"""A study's results as one tidy table, and its finding in a few sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import linregress

from stovsp.learning.intervals import Estimate
from stovsp.problem.scenarios import Kind
from stovsp.study.comparison import Cover, Section
from stovsp.study.studies import step_words as words
from stovsp.study.studies.electric import buses_needed, is_electric
from stovsp.study.studies.frontier import frontier
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.step_words import capital, value_label
from stovsp.study.studies.steps import FLEET, KNOCK_ON, Point, Steps, main_section, sweeps

_PLAIN = {
    "current": "today's schedule",
    "deterministic": "a schedule that ignores delays",
    "decay": "avoiding short layovers",
    "buffer": "aiming at a fixed layover",
    "expected-delay": "allowing for each trip's own delay",
    "percentile": "padding run times",
    "search": "searching with no learning",
    "even": "moving trips evenly",
    "unshifted": "moving no trip",
    "learned": "learning from past days",
    "polished": "learning, then polishing",
    "exact": "the exact search",
}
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


def plain_name(policy: str) -> str:
    return _PLAIN.get(policy, policy)


def results_table(results: Sequence[CellResult]) -> pd.DataFrame:
    """A row for each sweep point, set of scenarios, day and policy."""
    frames = []
    for result in results:
        frame = pd.DataFrame({"possible": [False]}) if result.fault else result.comparison.by_day()
        frame.insert(0, "setting", result.cell.setting)
        frame.insert(1, "value", value_label(result.cell.value))
        frames.append(frame)
    return pd.concat(frames, ignore_index=True).round(6)


def generalisation_rate(results: Sequence[CellResult]) -> Estimate | None:
    """The power of the number of training days by which the term's size falls. Theory says −1/2."""
    runs = [report for r in results if r.cell.setting == "split.train" for report in r.bounds]
    sizes = [(t.train_days, abs(t.measured.terms["generalisation"].mean)) for t in runs]
    days, size = np.log(np.array([pair for pair in sizes if pair[1]]).reshape(-1, 2)).T
    if len(set(days)) < 3:
        return None
    line = linregress(days, size)
    half = float(stdtrit(len(days) - 2, 0.975) * line.stderr)
    return Estimate(float(line.slope), float(line.slope - half), float(line.slope + half))


def finding(results: Sequence[CellResult]) -> Finding:
    """A study asks about its first sweep, and about a second one if both are of rules."""
    base, swept = results[0], sweeps(results)
    section = main_section(base.comparison.sections)
    as_written = [line for line in (*_as_written(base, section), *_smallest_fleet(results)) if line]
    if electric := [each for each in swept if is_electric(each)]:
        tested = next(point.section for point in electric[0].points if point.means)
        assert tested is not None
        others = [" ".join(_of_sweep(each)) for each in swept if each not in electric]
        answer = buses_needed(Point(None, base, section), electric)
        return Finding(answer, _basis(tested), others, as_written)
    asked = [s for s in swept[:1] if _of_sweep(s) and not s.setting.startswith(_OF_METHOD)]
    if asked and all(each.setting.startswith("rules.") for each in swept[:2]):
        asked = swept[:2]
    # One that shows a change comes first, and has the chart.
    asked.sort(key=lambda s: (not s.start, not any(_clear(s, p) for p in _sides(s)[0])))
    others = [" ".join(_of_sweep(each)) for each in swept if each not in asked]
    if not asked or (start := asked[0].start) is None or start.section is None:
        if section is None or base.obstacle:
            return Finding(as_written, steps=others)
        figure = KNOCK_ON if section.difference("current", KNOCK_ON) else "cost_per_task"
        return Finding(as_written, _basis(section), others, figure=figure)
    answer = [*_of_sweep(asked[0]), *(" ".join(_of_sweep(each)) for each in asked[1:])]
    cuts = [" ".join(_told(each, cut)) for each in asked for cut in _sides(each)[1][:1]]
    basis = _basis(start.section)
    # A step's price is on top of what the plan that it starts from already costs.
    today = start.section.means.get("current", {})
    if worse := words.worse_figures(today, start.means):
        usual, fewer = words.label(asked[0], start), today["vehicles"] - start.means["vehicles"]
        basis += f" The plan with {usual} is itself worse than today's schedule in: {worse}."
        if fewer >= 0.05:
            basis += f" It needs {fewer:.3g} fewer vehicle{'s' * (fewer != 1)}."
    return Finding(list(filter(None, answer)), basis, [*cuts, *others], as_written, asked[0])


def _basis(section: Section) -> str:
    kind, days = section.scored_on, f"{section.days} day{'s' * (section.days > 1)}"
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
    luck = " Intervals allow only for the luck of the draw." * (
        section.intervals_cover is Cover.DRAWS
    )
    return f"This was tested on {days}, {'each ' * (section.days > 1)}under {delays}.{luck}"


def _sides(steps: Steps) -> tuple[list[Point], list[Point]]:
    """The steps that the study asks about, and any the other way, each from the nearest."""
    points = [point for point in steps.points if point is not steps.start]
    points.sort(key=lambda point: abs(steps.rise(point)))
    less = [point for point in points if steps.rise(point) < 0]
    more = [point for point in points if point not in less]
    return (more, less) if more else (less, [])


def _clear(steps: Steps, point: Point) -> bool:
    saved = steps.saved(point)
    return bool(saved and (saved.sign or (saved.low is None and saved.mean)))


def _of_sweep(steps: Steps) -> list[str]:
    """The first step, and the first that shows a change. If none matters at all, the last."""
    points = _sides(steps)[0]
    if not points:
        return []
    if all((saved := steps.saved(point)) and words.negligible(saved) for point in points):
        return _told(steps, points[-1])
    clear = next((point for point in points if _clear(steps, point)), points[0])
    further = [" ".join(_told(steps, clear))] if clear is not points[0] else []
    return [*_told(steps, points[0]), *further]


def _told(steps: Steps, point: Point) -> list[str]:
    name, start, saved = words.label(steps, point), steps.start, steps.saved(point)
    if start is None or saved is None:
        return [f"No schedule was found with {name}."]
    stress, usual = steps.setting.startswith("stress"), words.label(steps, start)
    if stress:
        name += ", known in advance," if point.result.cell.retrained else ", as a surprise,"
    lines = [f"{capital(name)} {words.would_save(saved)}, against the plan with {usual}."]
    lines.append(words.side_effects(steps, point, start))
    if stress and (today := point.against_today):
        lines.append(f"Against today's schedule, the plan then {words.would_save(today)}.")
    return list(filter(None, lines))


def _as_written(base: CellResult, section: Section | None) -> list[str]:
    """The first policy against today's schedule, and against the best of the other methods."""
    if section is None or base.obstacle:
        why = base.obstacle.rstrip(".")
        return [f"No plan was found within the limits as they stand ({why})."]
    ours, rules = section.means[base.policy], base.cell.study.rules
    we = "Today's schedule" if base.policy == "current" else "The plan"
    # Under today's limits a plan is judged by its delay, and its cost says little.
    figure, lines = KNOCK_ON if rules.holds_today else "cost_per_task", []
    if rules.holds_today and base.policy != "current" and ours == section.means.get("current"):
        lines.append("The plan is today's schedule: its search found nothing to gain.")
    elif section.difference("current", KNOCK_ON):
        lines += [_against(section, we, "current"), section.worse_in_words(base.policy)]
    rivals = [d for d in section.differences if d.figure == figure and d.rival != "current"]
    if best := max(rivals, key=lambda d: d.difference.mean, default=None):
        other = (
            "the other method" if len(rivals) == 1 else f"the best of {len(rivals)} other methods"
        )
        other += f" tried, which is {plain_name(best.rival)}"
        if rules.holds_today:
            return [*lines, f"{we} {words.would_save(best.difference.scaled(-1))} against {other}."]
        lines.append(f"{we} would cost {words.cost_change(best.percent)} than {other}.")
        if "current" not in section.means:
            worse = words.worse_figures(section.means[best.rival], ours)
            than = "than with that method"
            lines.append(f"Worse {than}: {worse}." if worse else f"Nothing is worse {than}.")
            if section.difference("deterministic", KNOCK_ON):
                lines.append(_against(section, we, "deterministic"))
    return lines or [
        f"{we} has {ours[KNOCK_ON]:,.0f} minutes of knock-on delay a day, with "
        f"{ours['vehicles']:.4g} vehicles. The study has nothing to set it against."
    ]


def _against(section: Section, we: str, rival: str) -> str:
    gap = section.difference(rival, KNOCK_ON)
    assert gap is not None
    ours, theirs = next(iter(section.means.values())), section.means[rival]
    fleet, their_fleet = (f"{means['vehicles']:.4g}" for means in (ours, theirs))
    return (
        f"{we}, with {fleet} vehicles, {words.would_save(gap.difference.scaled(-1))} against "
        f"{plain_name(rival)}, which has {theirs[KNOCK_ON]:,.0f}"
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
    need = f"{'at least ' * fleet.at_least}{abs(saved):.3g} {'fewer' if saved > 0 else 'more'}"
    lines = [f"To be {level}, the plan needs {need} vehicle{'s' * (abs(saved) != 1)}."]
    for point in (p for each in sweeps(results) if each.setting == FLEET for p in each.points):
        there = abs(point.means.get("vehicles", -1) - fleet.fleet + saved) < 1e-9
        if there and point.section and (worse := point.section.worse_in_words(fleet.policy)):
            return [*lines, f"With that fleet, {worse[0].lower()}{worse[1:]}"]
    return lines
