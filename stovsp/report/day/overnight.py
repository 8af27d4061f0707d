"""The part of a page that says what refills the fleet in each garage."""

from stovsp.problem.day import Day
from stovsp.problem.overnight import overnight
from stovsp.problem.schedule import Schedule
from stovsp.report.page import Item, Part
from stovsp.report.trip_words import place_name
from stovsp.report.words import counted

_HEADER = [
    "garage", "electric vehicles", "kWh", "kW of a plug", "plugs", "peak kW",
    "peak kW, unmanaged",
]  # fmt: skip
_TEXT = (
    "What refills every battery between its last pull-in and its first pull-out, if each vehicle "
    "has the same work tomorrow."
)
_NOTE = (
    "The plugs and the peak are the least that will do. They need charging that is managed: it "
    "can pause, and a plug can pass from one vehicle to the next. Unmanaged, each vehicle charges "
    "at full power as it comes in. Losses, late pull-ins and calls during the day are left out."
)


def overnight_part(day: Day, schedule: Schedule) -> Part | None:
    if not (garages := overnight(day.graph, schedule)):
        return None
    rows, text = [], [_TEXT]
    for each in garages:
        name = place_name(day.tasks, each.garage) or "the garage"
        numbers = each.vehicles, each.kwh, each.plug_kw, each.plugs, each.peak_kw, each.unmanaged_kw
        rows.append([name, *(f"{number:,.0f}" for number in numbers)])
        if each.not_refilled:
            text.append(
                f"At {name}, the night is too short to refill "
                f"{counted(each.not_refilled, 'vehicle')} at {each.plug_kw:g} kW, so the "
                "same vehicle cannot do that work day after day. The rule overnight_kw sets the "
                "power of a plug."
            )
    return Part("Overnight", text, [Item(table=(_HEADER, rows))], [_NOTE])
