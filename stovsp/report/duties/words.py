"""The sentences about a day's duties."""

from collections.abc import Mapping

from stovsp.drivers.search import Found

_LABELS = {
    "work_hours": "hours of work",
    "driving_hours": "hours of driving",
    "ride_hours": "hours of riding",
    "unpaid_rest_hours": "hours of unpaid rest",
    "spread_hours": "hours of spread",
    "overtime_hours": "hours of overtime",
    "guarantee_hours": "hours paid to make up the guarantee",
    "vehicle_changes": "changes of vehicle",
    "splits": "splits",
}


def finding(day: str, figures: Mapping[str, float]) -> str:
    count = figures["duties"]
    return (
        f"{day}: {count:,} {'duty' if count == 1 else 'duties'}, with {figures['pay_hours']:,.1f} "
        f"hours of pay, at a cost of {figures['cost']:,.0f}."
    )


def figure_rows(figures: Mapping[str, float]) -> list[list[str]]:
    return [
        [label, format(figures[name], ",.1f" if name.endswith("hours") else ",")]
        for name, label in _LABELS.items()
    ]


def search_note(found: Found) -> str:
    if found.ended_by == "proof":
        return "No legal duties cost less."
    note = f"The search made an effort of {found.sweeps:.1f}."
    if found.ended_by == "time":
        note += " It ended at the time limit, so another run may differ."
    if found.lower_bound:
        gap = 100 * (1 - found.lower_bound / found.cost)
        note += f" No legal duties cost less than {found.lower_bound:,.0f}, or {gap:.1f}% less."
    return note
