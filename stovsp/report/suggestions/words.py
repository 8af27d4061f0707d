"""Suggested changes in a scheduler's words, for the terminal and the page alike."""

from collections import defaultdict
from collections.abc import Sequence
from string import ascii_lowercase

from stovsp.learning.intervals import Estimate
from stovsp.problem.day import Day
from stovsp.problem.resources import HELD, OF_PRACTICES
from stovsp.problem.scenarios import Kind
from stovsp.problem.timetable import Timetable
from stovsp.report.trip_words import (
    end_place,
    end_time,
    route_name,
    shift_in_words,
    start_place,
    start_time,
    trip_name,
)
from stovsp.report.words import capital, counted, listed, with_interval
from stovsp.study.contrast import direction
from stovsp.study.figures import FIGURES, KNOCK_ON
from stovsp.study.suggestions.changes import LATER, Change, Side


def _nouns(day: Day) -> tuple[str, str]:
    return ("rotation", "flight") if day.is_flown else ("block", "trip")


def count_in_words(day: Day, found: int, wanted: int, possible: int, combined: int) -> str:
    packages = f" and {counted(combined, 'package')} of trades" * (combined > 0)
    among = f"{counted(possible, 'trade')}{packages} that the limits allow"
    if day.leeway.any:
        among = f"new times for each {_nouns(day)[0]} and {among}"
    if found == wanted:
        return f"{counted(found, 'change')}, best first, chosen among {among}."
    if not found:
        why = f"of {among}, none was found to save delay"
        why = (
            why
            if possible or combined or day.leeway.any
            else f"no two {_nouns(day)[0]}s can trade within the limits"
        )
        return (
            f"Nothing can be gained by a change: {why}. Today's schedule stands. `--allow` raises "
            "a limit, and `schedule --no-worse` tries changes that depend on each other."
        )
    return (
        f"Only {counted(found, 'change')} of the {wanted:,} asked for: of {among}, no other was "
        "found that saves delay and can be taken beside these."
    )


def basis_in_words(kind: Kind, count: int) -> str:
    basis = f"Savings are minutes a day, on {kind} ({counted(count, 'scenario')})"
    if kind is Kind.PLANNING:
        return (
            f"{basis}. The day has no others, so these also chose the changes, and the savings "
            "look larger than they will be."
        )
    luck = " An interval covers only their luck." * (count > 1)
    return f"{basis}, which had no part in choosing the changes.{luck}"


def change_in_words(day: Day, change: Change) -> list[str]:
    """A headline, and then the steps."""
    if change.shifts:
        return _retiming_in_words(day, change)
    trades = [_trade_in_words(day, *sides) for sides in change.trades]
    if len(trades) == 1:
        return trades[0]
    pairs = ", and ".join(f"{a.block} with {b.block}" for a, b in change.trades)
    lines = [
        f"Make {len(trades)} trades together, which pay for each other: {_nouns(day)[0]} {pairs}."
    ]
    for letter, (headline, *steps) in zip(ascii_lowercase, trades, strict=False):
        lines += [f"({letter}) {headline}", *steps]
    return lines


def _retiming_in_words(day: Day, change: Change) -> list[str]:
    """A headline, and a sentence for each size of shift, with today's times."""
    tasks, (block, trip), lines = day.tasks, _nouns(day), []
    for minutes in sorted(set(change.shifts.values())):
        times = defaultdict(list)
        for task in (tasks.index[name] for name, own in change.shifts.items() if own == minutes):
            what = f"route {route}" if (route := route_name(tasks, task)) else tasks.ids[task]
            times[f"{what} from {start_place(tasks, task)}"].append(start_time(tasks, task))
        listed = "; ".join(f"{what} at {', '.join(at)}" for what, at in times.items())
        lines.append(f"Move {shift_in_words(minutes)}: {listed}.")
    moved = counted(len(change.shifts), trip)
    return [f"{block.title()} {change.sides[0].block} gets new times for {moved}.", *lines]


def _trade_in_words(day: Day, a: Side, b: Side) -> list[str]:
    """A headline that says where and when, and a sentence for each block."""
    tasks, (block, trip) = day.tasks, _nouns(day)
    first = min(tasks.index[side.gives[0]] for side in (a, b) if side.gives)
    where = f"at {start_place(tasks, first)}, {start_time(tasks, first)}"
    if not a.gives or not b.gives:
        giver, taker = (a, b) if a.gives else (b, a)
        handed = counted(len(giver.gives), trip)
        headline = f"{block} {giver.block} hands {handed} to {block} {taker.block}"
    else:
        what = f"a stretch of {trip}s" if a.before or b.before else f"their remaining {trip}s"
        headline = f"{block}s {a.block} and {b.block} trade {what}"
    return [
        f"{capital(headline)} {where}.",
        *(
            f"{block.title()} {_side_in_words(tasks, trip, own, other)}"
            for own, other in ((a, b), (b, a))
        ),
    ]


def _side_in_words(tasks: Timetable, trip: str, own: Side, other: Side) -> str:
    steps, last = [], None

    def reach(task: int) -> None:
        if last is not None and tasks.destination[last] != tasks.origin[task]:
            steps.append("moves empty")

    if own.after:
        last = tasks.index[own.after]
        steps.append(f"arrives at {end_place(tasks, last)} at {end_time(tasks, last)} as today")
    if other.gives:
        reach(first := tasks.index[other.gives[0]])
        last = tasks.index[other.gives[-1]]
        steps.append(
            f"runs {counted(len(other.gives), trip)} of {other.block} ({trip_name(tasks, first)}, "
            f"until {end_time(tasks, last)} at {end_place(tasks, last)})"
        )
    if own.before:
        reach(tasks.index[own.before])
        steps.append(f"goes on with its own ({trip_name(tasks, tasks.index[own.before])})")
    elif not other.gives:
        steps.append("ends")
    return f"{own.block} {', then '.join(steps)}."


def minutes_in_words(saved: Estimate) -> str:
    return with_interval(saved, "z,.1f", before="95%: ")


def saving_in_words(change: Change) -> str:
    knock_on, delay = change.saves[KNOCK_ON], change.saves["delay_minutes"]
    doubt = "" if direction(delay) > 0 else " That is no clear saving."
    return (
        f"Minutes saved: {minutes_in_words(knock_on)} of knock-on, and "
        f"{minutes_in_words(delay)} of late arrival.{doubt}"
    )


def effects_in_words(day: Day, change: Change) -> list[str]:
    """Figures and practices, the blocks' lengths, trips that lose, and what vehicles do next."""
    moved = _moves_in_words(change, HELD)
    lines = [f"In the day's figures: {moved}." if moved else "No figure that is limited changes."]
    if worse := _moves_in_words(change, [n for n in OF_PRACTICES if change.moves.get(n, 0) > 0]):
        lines.append(f"Practices that get worse: {worse}.")
    if change.changed:
        lines.append(f"It changes {counted(change.changed, 'connection')}.")
    if headway := change.moves.get("headway_change"):
        lines.append(f"A headway changes by {counted(int(headway), 'minute')} at most.")
    for side in change.sides:
        then, now = (f"{hours:.1f}" for hours in side.hours)
        lines += [f"{_nouns(day)[0].title()} {side.block} goes from {then} to {now} hours."] * (
            then != now
        )
    if change.later:
        task, minutes = next(iter(change.later.items()))
        lines.append(
            f"It makes {counted(len(change.later), _nouns(day)[1])} later by {LATER} minutes or "
            f"more on average; the most is {minutes:.1f} "
            f"({trip_name(day.tasks, day.tasks.index[task])})."
        )
    vehicle = "vehicle" if day.stays_overnight else "bus"
    for each in change.onward:
        next_one = f"goes on to {each.then}" if each.then else "is done for the day"
        lines.append(
            f"After {each.block} the {vehicle} {next_one} (today: {each.today or 'done'})."
        )
    for a, b in change.trades if day.stays_overnight else ():
        if a.gives and b.gives and not a.before and not b.before:
            ends = [end_place(day.tasks, day.tasks.index[side.gives[-1]]) for side in (b, a)]
            if ends[0] != ends[1]:
                lines.append(f"{a.block} now ends at {ends[0]}, and {b.block} at {ends[1]}.")
    return lines


def _moves_in_words(change: Change, names: Sequence[str]) -> str:
    moves = {name: round(change.moves.get(name, 0), 2) for name in names}
    return "; ".join(f"{FIGURES[name].label} {by:+g}" for name, by in moves.items() if by)


def accepted_in_words(accepted: Sequence[int], found: int) -> str:
    if len(accepted) in (0, found):
        return "every change" if accepted else "no change"
    return f"{'changes' if len(accepted) > 1 else 'change'} {listed(map(str, accepted))}"
