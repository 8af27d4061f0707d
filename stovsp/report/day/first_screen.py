"""What a day's page opens with: the plan in one sentence, its key figures and its chart."""

from collections.abc import Mapping

from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule
from stovsp.report.contrast import moved_in_words, price_in_words
from stovsp.report.day.gantt import block_word, gantt
from stovsp.report.day.words import NO_CURRENT, day_in_words
from stovsp.report.key_figures import MAIN, also_worse, key_figures
from stovsp.report.page import MOST_KEY_FIGURES, FirstScreen, Item
from stovsp.report.words import (
    KeyFigure,
    capital,
    charging_in_words,
    counted,
    joined,
    upset_by_charging,
)
from stovsp.simulation.metrics import Performance
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.contrast import keeps_timetable
from stovsp.study.figures import DELAY_FIGURES, FIGURES, KNOCK_ON
from stovsp.study.today import AgainstToday

_ELECTRIC = ("electric_vehicles", "lowest_charge_kwh")
_LONGEST = 45  # characters, beyond which the figures that get worse are counted and not named


def first_screen(
    prepared: PreparedDay, run: Performance, policy: str, contrast: AgainstToday | None
) -> FirstScreen:
    """`run` is the plan's, on the day's own scenarios."""
    schedule, figures = run.schedule, run.figures()
    day = prepared.day.without(schedule.cancelled)
    upset = not keeps_timetable(figures, len(day.tasks), contrast)
    warnings = [
        upset_by_charging(figures) if upset else "",
        str(prepared.shortfall or ""),
        f"It drops {counted(len(schedule.cancelled), 'trip')}." if schedule.cancelled else "",
    ]
    notes = [f"The policy is “{policy}”." * bool(policy), moved_in_words(figures)]
    if day.scenarios and figures.get("electric_vehicles"):
        notes.append(charging_in_words(contrast.ours.means if contrast else figures))
    if contrast:
        answer = against_today_in_words(day, contrast, "the plan")
        shown = [*key_figures(contrast), *_long_blocks(contrast)][:MOST_KEY_FIGURES]
        notes = [*_price(contrast), *notes]
        warnings += ["Today's blocks could not be run on these batteries."] * contrast.runs_flat
    else:
        answer, shown = _alone(day, run, figures), _own_figures(day, figures)
        notes += [NO_CURRENT] * (not day.today)
    if not day.scenarios:
        notes.append("The day has no delay scenarios, so nothing here says how it holds up.")
    return FirstScreen(
        title=f"Schedule for {day_in_words(day)}",
        answer=answer,
        key_figures=shown,
        chart=_chart(day, schedule, None if schedule.cancelled else prepared.today),
        notes=[joined(*notes)],
        warnings=warnings,
    )


def against_today_in_words(day: Day, contrast: AgainstToday, subject: str) -> str:
    """One sentence: what the `subject` does to knock-on, with what fleet, and at what price."""
    fleet, moves = _fleet(day, contrast), contrast.moved.get("tasks_moved", 0)
    if not (contrast.changed or contrast.better or contrast.worse or moves):
        return f"{capital(subject)} is today's schedule, with {fleet}."
    effect = _knock_on(contrast) if KNOCK_ON in contrast.judged else f"runs {_work(day)}"
    means = []
    if contrast.changed:
        means.append(f"changing {contrast.changed:,} of {contrast.connections:,} connections")
    if moves:
        means.append(f"moving {_work(day, round(moves))}")
    how = f", by {' and '.join(means)}" if means else ""
    assumed = "under assumed delays, " * contrast.scored_on.assumed
    return capital(f"{assumed}{subject} {effect} with {fleet}{how}{_drawbacks(contrast)}.")


def _knock_on(contrast: AgainstToday) -> str:
    today, plan = contrast.today[KNOCK_ON], contrast.plan[KNOCK_ON]
    if KNOCK_ON not in contrast.notable(contrast.better + contrast.worse):
        return "makes no clear difference to knock-on delay"
    amount = f"{abs(plan / today - 1):,.0%}" if today else ""
    if amount in ("", "0%", "100%"):
        amount = counted(abs(plan - today), "minute", ",.1f") + " a day"
    return f"{'cuts' if plan < today else 'raises'} knock-on delay by {amount}"


def _fleet(day: Day, contrast: AgainstToday) -> str:
    today, plan = (round(side["vehicles"]) for side in (contrast.today, contrast.plan))
    fleet = _vehicles(day, plan)
    return f"the same {fleet}" if today == plan else f"{fleet} in place of {today:,}"


def _drawbacks(contrast: AgainstToday) -> str:
    """Those that the rest of the sentence has not given."""
    said = ("vehicles", *DELAY_FIGURES * (KNOCK_ON in contrast.worse))
    worse = [FIGURES[name].label for name in contrast.notable(contrast.worse) if name not in said]
    worse += [figure.label for figure in _long_blocks(contrast)]
    named = " and ".join(worse)
    if len(named) > _LONGEST:
        named = counted(len(worse), "other figure")
    drawbacks = [f"in {named}"] if worse else []
    later = sum(route.verdict == "worse" for route in contrast.routes)
    if later and len(contrast.routes) > 1 and KNOCK_ON not in contrast.worse:
        drawbacks.append(f"on {counted(later, 'route')}")
    joint = "and" if KNOCK_ON in contrast.worse else "but"
    return f", {joint} is worse {' and '.join(drawbacks)}" if drawbacks else ""


def _long_blocks(contrast: AgainstToday) -> list[KeyFigure]:
    """Only if there are more of them. No total shows it, and drivers would."""
    long = contrast.long_blocks
    if not long or long["plan"] <= long["today"]:
        return []
    if {"long_blocks", f"blocks_over_{long['hours']:g}_hours"} & set(contrast.worse):
        return []  # it is judged already
    plan, today = long["plan"], long["today"]
    label = f"blocks over {long['hours']:g} hours"
    return [KeyFigure(label, f"{plan:,.0f}", f"{today:,.0f}", "worse", f"{plan - today:+,.0f}")]


def _price(contrast: AgainstToday) -> list[str]:
    """What is worse and has no key figure, and what the figures rest on."""
    _, *advice = price_in_words(contrast)
    basis = f"Delay is measured on {contrast.scored_on}." * (KNOCK_ON in contrast.judged)
    worse = also_worse(contrast)
    if len(contrast.worse) > 2 * MOST_KEY_FIGURES:
        worse = f"In all, {len(contrast.worse)} figures are worse, as a table below shows."
    return [worse, *advice, basis]


def _alone(day: Day, run: Performance, figures: Mapping[str, float]) -> str:
    text = f"The plan runs {_work(day)} with {_vehicles(day, run.schedule.vehicles)}"
    if not day.scenarios:
        return f"{text}."
    on_time = figures["on_time_share"]
    return f"{text}, and on the {run.scenarios.source}, {on_time:.1%} are on time."


def _own_figures(day: Day, figures: Mapping[str, float]) -> list[KeyFigure]:
    left_out = () if day.scenarios else DELAY_FIGURES
    names = [name for name in (*MAIN, *_ELECTRIC) if name in figures and name not in left_out]
    return [KeyFigure(FIGURES[name].label, FIGURES[name].text(figures[name])) for name in names]


def _work(day: Day, count: int | None = None) -> str:
    return counted(count or len(day.tasks), "flight" if day.is_flown else "trip")


def _vehicles(day: Day, count: int) -> str:
    return f"{count:,} aircraft" if day.is_flown else counted(count, "vehicle")


def _chart(day: Day, schedule: Schedule, today: Schedule | None) -> Item:
    row = "an aircraft" if day.is_flown else f"a {block_word(day, schedule)}"
    caption = f"Each row is {row}" + ", with today's above the plan's" * bool(today)
    return Item(f"{caption}. Click a bar for its details.", gantt(day, schedule, today))
