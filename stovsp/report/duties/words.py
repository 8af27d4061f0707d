"""The sentences about a day's duties."""

from collections import Counter
from collections.abc import Mapping

from stovsp.drivers.delay_costs import prices_delay
from stovsp.drivers.duties import Duties
from stovsp.drivers.on_the_day import OnTheDay
from stovsp.problem.scenarios import Kind
from stovsp.report.duties.tables import estimates_on_the_day
from stovsp.report.words import counted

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
_ON_THE_DAY = {
    "knock_on_minutes": ("knock-on minutes", ",.1f"),
    "relief_knock_on_minutes": ("of which from reliefs", ",.1f"),
    "pay_hours_on_the_day": ("hours of pay", ",.1f"),
    "overtime_hours_on_the_day": ("hours of overtime", ",.1f"),
    "breach_chance": ("chance that a duty breaks a rule", ".1%"),
}
_WORTH_ADVICE = 0.1  # chance of a breach


def finding(day: str, figures: Mapping[str, float]) -> str:
    count = figures["duties"]
    return (
        f"{day}: {count:,} {'duty' if count == 1 else 'duties'}, with {figures['pay_hours']:,.1f} "
        f"hours of pay, at a cost of {figures['cost']:,.0f}."
    )


def answer(figures: Mapping[str, float], breaches: int) -> str:
    """One sentence, to open a page."""
    count = figures["duties"]
    size = f"{count:,} {'duty' if count == 1 else 'duties'}"
    if breaches:
        return f"These {size} have {breaches:,} breach(es) of the work rules."
    text = f"It takes {size} and {figures['pay_hours']:,.0f} hours of pay to keep the work rules"
    if "breach_chance" not in figures:
        return f"{text}."
    return f"{text}, and on an average day delay makes {figures['breach_chance']:.0%} break one."


def basis(day: OnTheDay) -> str:
    scenarios, checked = day.run.scenarios, len(day.worked)
    text = f"On the day, scored on {scenarios.source} ({counted(len(scenarios), 'scenario')}"
    return text + f", and {checked:,} for pay and rules" * (checked < len(scenarios)) + ")."


def rows_on_the_day(day: OnTheDay) -> list[list[str]]:
    found = estimates_on_the_day(day)
    return [
        [label, format(found[name].mean, form), found[name].interval(form) * (len(day.worked) > 1)]
        for name, (label, form) in _ON_THE_DAY.items()
    ]


def notes_on_the_day(day: OnTheDay) -> list[str]:
    notes, source, rules = [], day.run.scenarios.source, day.duties.rules
    counts = Counter(rule for each in day.broken for own in each for rule in sorted(own))
    if counts:
        listed = (f"{rule} {count / len(day.worked):,.1f}" for rule, count in counts.most_common())
        notes.append(f"On an average day, so many duties break each rule: {', '.join(listed)}.")
    if day.breaks_rules.mean() > _WORTH_ADVICE and not prices_delay(rules):
        notes.append("The work rules knock_on_cost and breach_cost cut duties against delay.")
    if prices_delay(rules) and source in (Kind.PLANNING, Kind.MODEL_PLANNING) and day.duties.found:
        notes.append("The duties were cut on these same scenarios, which flatters them.")
    notes.append("No control room steps in, and a driver leaves as soon as the vehicle can.")
    return notes + ["The delays are assumed, not observed."] * source.assumed


def figure_rows(figures: Mapping[str, float]) -> list[list[str]]:
    return [
        [label, format(figures[name], ",.1f" if name.endswith("hours") else ",")]
        for name, label in _LABELS.items()
    ]


def search_note(duties: Duties) -> str:
    found = duties.found
    assert found is not None
    if found.ended_by == "proof" and not prices_delay(duties.rules):
        return "No legal duties cost less."
    note = f"The search made an effort of {found.sweeps:.1f}."
    if found.ended_by == "time":
        note += " It ended at the time limit, so another run may differ."
    if found.lower_bound:
        gap = 100 * (1 - found.lower_bound / found.cost)
        note += f" No legal duties cost less than {found.lower_bound:,.0f}, or {gap:.1f}% less."
    return note
