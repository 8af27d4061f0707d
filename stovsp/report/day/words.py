"""What a day's page and its workbook both say of a plan."""

from collections import Counter

from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind
from stovsp.problem.schedule import Schedule
from stovsp.report.trip_words import start_place
from stovsp.report.words import counted

NO_CURRENT = "The day has no current schedule to set it against."


def day_in_words(day: Day) -> str:
    """Its operator or else its name, and its date. With neither, its busiest place stands in."""
    date = str(day.rules.date or "")
    if operator := day.rules.operator:
        return ", ".join(filter(None, (operator, date or day.name)))
    if not any(map(str.isalpha, day.name)):
        places = Counter(start_place(day.tasks, task) for task in range(len(day.tasks)))
        work = "flights" if day.is_flown else "trips"
        return f"the {work} around {places.most_common(1)[0][0]}, {day.name}"
    return day.name if date in day.name else f"{day.name}, {date}"


def size_in_words(schedule: Schedule, policy: str) -> list[str]:
    trips, vehicles = counted(len(schedule.task_ids), "trip"), counted(schedule.vehicles, "vehicle")
    sentences = [f"The {policy} policy runs {trips} with {vehicles}."]
    if schedule.cancelled:
        sentences.append(f"It drops {counted(len(schedule.cancelled), 'trip')}.")
    return sentences


def basis_in_words(count: int, kind: Kind) -> str:
    if kind is Kind.NO_DELAYS:
        return f"These are the figures of {kind}."
    basis = f"Means over {counted(count, 'scenario')}: {kind}."
    if kind in (Kind.MODEL_FRESH, Kind.ASSUMED_FRESH):
        return f"{basis} The policy has not seen them, and an interval covers only their luck."
    return f"{basis} A policy that planned on these looks better on them than it will on the day."
