"""What a re-plan comes to, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any

from stovsp.dispatch.replanning.replan import Replanned
from stovsp.dispatch.work import notice_minutes
from stovsp.learning.intervals import Estimate
from stovsp.report.replans.clock import hub_time
from stovsp.report.words import KeyFigure, Table, counted
from stovsp.study.contrast import direction
from stovsp.study.figures import FIGURES, Figure

Sides = Mapping[str, Mapping[str, Any]]  # the figures "before" and "after"

_LISTED = 10
_LONG_WAIT = 30  # minutes, beyond which a controller might rather drop a task
_OF_SERVICE = {
    "knock_on_minutes": Figure("knock-on minutes to come", ",.0f"),
    "late_tasks": Figure("tasks that start late", ",.0f"),
    "latest_start_minutes": Figure("latest start", ",.0f", "minutes"),
    "tasks_without_vehicle": Figure("tasks that do not run", ",.0f"),
    "overrun_minutes": Figure("longest overrun of a block", ",.0f", "minutes"),
}
_FIGURES = FIGURES | _OF_SERVICE


def title(found: Replanned, name: str = "") -> str:
    day = found.situation.day
    return f"Re-plan of {name or day.name} at {hub_time(day, found.situation.now)}"


def finding(found: Replanned, sides: Sides) -> str:
    before, after = sides["before"], sides["after"]
    was, now = before["knock_on_minutes"], after["knock_on_minutes"]
    lacking, dropped = before["tasks_without_vehicle"], after["tasks_without_vehicle"]
    lost = f"{counted(dropped, 'task')} will not run"
    if not found.orders and dropped == lacking:
        return _unchanged(found, was, lost if dropped else "")
    way = "stays at" if round(was) == round(now) else f"goes from {was:,.0f} to"
    effect = f"knock-on {way} {now:,.0f} minutes"
    if not found.orders:
        return f"No vehicle takes another's work, but {lost}, and {effect}."
    if covered := sum(order.covered for order in found.orders):
        share = f"{covered:,} of the" if covered < lacking else "the"
        verb = "is" if covered == 1 else "are"
        effect = f"{share} {counted(lacking, 'task')} with no vehicle {verb} covered, and {effect}"
        if covered >= lacking:  # so those that are dropped make way for them
            lost = f"{counted(dropped, 'other task')} will not run"
    count = len({order.change for order in found.orders})
    size = f"{counted(count, 'change')} ({counted(len(found.orders), 'order')})"
    return f"With {size}, {effect}{f', but {lost}' if dropped else ''}."


def _unchanged(found: Replanned, knock_on: float, lost: str) -> str:
    after = found.after
    if (after.begun | (after.vehicle == "")).all() and not lost:
        return "Every task has left, so there is nothing to plan again."
    stays = f"knock-on stays at {knock_on:,.0f} minutes" if round(knock_on) else ""
    if not stays and not lost:
        return "No task is set to wait for its vehicle, so nothing changes."
    return f"No change is worth making, so {', and '.join(filter(None, (lost, stays)))}."


def what_gets_worse(sides: Sides) -> str:
    worse = []
    for name in sides["before"]:
        figure, (before, after, verdict) = _FIGURES[name], _compared(name, sides)
        if verdict == "worse":
            worse.append(f"{figure.noun} from {before} to {after} {figure.unit}".rstrip())
    return f"Worse than if left alone: {'; '.join(worse)}." if worse else ""


def how_to_give(found: Replanned) -> str:
    local = found.situation.day.rules.clock == "local"
    clocks = " A task's times are local to its place." if local else ""
    return f"The orders rely on one another: if you leave one out, plan again.{clocks}"


def key_figures(sides: Sides) -> list[KeyFigure]:
    """What riders will see, and then whatever else gets worse."""
    shown = []
    for name in sorted(_listed(sides), key=lambda name: name not in _OF_SERVICE):
        before, after, verdict = _compared(name, sides)
        if name in _OF_SERVICE or verdict == "worse":
            label = _FIGURES[name].label
            shown.append(KeyFigure(label, after, before, verdict, against="left alone"))
    return shown


def figures_table(sides: Sides) -> Table:
    rows = [[_FIGURES[name].label, *_compared(name, sides)] for name in _listed(sides)]
    return ["", "left alone", "new plan", ""], rows


def _listed(sides: Sides) -> list[str]:
    return [
        name
        for name, before in sides["before"].items()
        if before or sides["after"][name] or name == "knock_on_minutes"
    ]


def _compared(name: str, sides: Sides) -> tuple[str, str, str]:
    """Before, after and the verdict. Every figure here is worse when it is higher."""
    before, after = sides["before"][name], sides["after"][name]
    cells = _FIGURES[name].text(before), _FIGURES[name].text(after)
    way = direction(Estimate(after - before)) * (cells[0] != cells[1])
    # Fewer hours or vehicles may only mean that less is run.
    lower = "better" if name in _OF_SERVICE else "lower"
    return *cells, {-1: lower, 0: "", 1: "worse"}[way]


def notes(found: Replanned, dispatcher: str, sides: Sides) -> list[str]:
    situation, after = found.situation, sides["after"]
    notes = [
        f"The figures hold if nothing more goes wrong. The dispatcher '{dispatcher}' chose the "
        f"changes, with {notice_minutes(situation.day):g} minutes of notice."
    ]
    if sides["before"]["tasks_without_vehicle"] or after["tasks_without_vehicle"]:
        notes.append("A task that does not run adds nothing to the figures of delay.")
    if any(side["late_tasks"] for side in sides.values()):
        limit = situation.day.rules.on_time_minutes
        notes.append(f"A task counts as starting late beyond {limit:g} minutes.")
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
