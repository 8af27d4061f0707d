"""What a re-plan comes to, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any

from stovsp.dispatch.replanning.replan import Replanned
from stovsp.dispatch.work import notice_minutes
from stovsp.learning.intervals import Estimate
from stovsp.report.words import Table, counted
from stovsp.sources.files.moments import moment_text
from stovsp.study.contrast import direction
from stovsp.study.figures import FIGURES, Figure
from stovsp.study.replans import figures

_LISTED = 10
_LONG_WAIT = 30  # minutes, beyond which a controller might rather drop a task
_FIGURES = FIGURES | {
    "knock_on_minutes": Figure("knock-on minutes still to come", ",.0f"),
    "late_tasks": Figure("tasks that will not start on time", ",.0f"),
    "latest_start_minutes": Figure("latest start", ",.0f", "minutes"),
    "tasks_without_vehicle": Figure("tasks with no vehicle", ",.0f"),
    "overrun_minutes": Figure("latest end of a block", ",.0f", "minutes after its plan"),
}


def now_in_words(found: Replanned) -> str:
    day = found.situation.day
    places = day.tasks.origin.tolist()
    place = (
        max(dict.fromkeys(places), key=places.count) if day.rules.clock == "local" else places[0]
    )
    text = moment_text(found.situation.now, day, place)
    return f"{text} at {place}" if day.rules.clock == "local" else text


def finding(found: Replanned) -> str:
    before, after = figures(found).values()
    was, now = before["knock_on_minutes"], after["knock_on_minutes"]
    lacking, dropped = before["tasks_without_vehicle"], after["tasks_without_vehicle"]
    opening = f"It is {now_in_words(found)}."
    if not found.orders and dropped == lacking:
        if not was and not dropped:
            return f"{opening} No task is set to wait for its vehicle, so nothing changes."
        lost = f", and {counted(dropped, 'task')} will not run" * bool(dropped)
        return f"{opening} No change is worth making: {was:,.0f} minutes of knock-on stay{lost}."
    count = len({order.change for order in found.orders})
    text = f"{counted(count, 'change')} ({counted(len(found.orders), 'order')})"
    way = "stays at" if round(was) == round(now) else f"goes from {was:,.0f} to"
    parts = [f"With {text}, knock-on {way} {now:,.0f} minutes."]
    if covered := sum(order.covered for order in found.orders):
        parts.append(f"Of {counted(lacking, 'task')} with no vehicle, {covered:,} get one.")
    if dropped:
        parts.append(f"{counted(dropped, 'task')} will not run.")
    return " ".join([opening, *parts])


def figures_table(sides: Mapping[str, Mapping[str, Any]]) -> Table:
    """Every figure here is better when it is lower."""
    rows = []
    for name, before in sides["before"].items():
        figure, after = _FIGURES[name], sides["after"][name]
        cells = figure.text(before), figure.text(after)
        way = direction(Estimate(after - before)) * (cells[0] != cells[1])
        if before or after or name == "knock_on_minutes":
            rows.append([figure.label, *cells, {-1: "lower", 0: "", 1: "worse"}[way]])
    return ["", "left alone", "new plan", ""], rows


def notes(found: Replanned, dispatcher: str) -> list[str]:
    situation, after = found.situation, figures(found)["after"]
    notes = [
        f"The figures hold if nothing more goes wrong. The dispatcher '{dispatcher}' chose the "
        f"changes, with {notice_minutes(situation.day):g} minutes of notice."
    ]
    if past := found.past_limits:
        names = ", ".join(past[:_LISTED]) + f" and {len(past) - _LISTED} more" * (
            len(past) > _LISTED
        )
        notes.append(f"No change brings {names} within every limit.")
    priced = "cancel_cost" in situation.operations.model_fields_set
    if after["latest_start_minutes"] > _LONG_WAIT and not priced:
        notes.append(
            "A task is dropped only if no vehicle can run it, unless you set --cancel-cost."
        )
    if after["overrun_minutes"] > _LONG_WAIT and situation.day.rules.max_overrun is None:
        notes.append("--max-overrun limits how much later a block may end.")
    return [*notes, "Crews, drivers' breaks, gates and maintenance are not modelled."]
