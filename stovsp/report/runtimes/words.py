"""The times that an on-time target needs, in words and tables."""

import re
from typing import Any

import pandas as pd

from stovsp.learning.intervals import Estimate
from stovsp.problem.timetable import clock_text
from stovsp.report.words import Table, counted, with_interval
from stovsp.study.runtimes.advice import LONG_TAIL, Target
from stovsp.study.runtimes.bands import FEWEST_DAYS
from stovsp.study.runtimes.check import Check
from stovsp.study.runtimes.cost import Cost
from stovsp.study.runtimes.review import Review
from stovsp.study.runtimes.trips import PATTERN

_BLOCKINGS = {
    "operated": "as operated",
    "today": "re-blocked, today's times",
    "running": "re-blocked, needed running times",
    "both": "re-blocked, needed running times and layovers",
}


def heading(target: Target) -> str:
    return f"What a target of {100 * target.share:g}% would need"


def finding(review: Review) -> list[str]:
    target = review.target
    aim = f"{100 * target.share:g}% of trips at most {target.minutes:g} minutes late"
    if review.cost is None:
        return [f"Too little was observed to say what it takes to have {aim}. {enough(target)}"]
    change = review.bands["change"].dropna()
    line = (
        f"To have {aim}, with no limit on vehicles, {(change >= 1).sum():,} of "
        f"{counted(len(change), 'time band')} would need more running time, and "
        f"{(change <= -1).sum():,} could do with less."
    )
    if thin := len(review.bands) - len(change):
        trips = review.bands["trips"][review.bands["change"].isna()].sum() / len(review.trips)
        line += f" Too little was observed in {thin:,} more, with {trips:.1%} of the trips."
    return [line, _check_in_words(review), _cost_in_words(review.cost)]


def enough(target: Target) -> str:
    return f"A band needs {target.fewest} observed trips, on at least {FEWEST_DAYS} days."


def _check_in_words(review: Review) -> str:
    if (check := review.check) is None:
        return "These times are unchecked: the earlier days alone give none for any later trip."
    met, aim = check.shares["on_time"], review.target.share
    interval = "95% interval " * (met.advised.low is not None)
    interval += met.advised.scaled(100).interval(".1f")
    line = (
        f"On {counted(check.days, 'later day')}, such times from the earlier ones would have had "
        f"{met.advised.mean:.1%} of trips not late ({interval}), "
        f"against {met.today.mean:.1%} for today's timetable. Both leave out knock-on delay."
    )
    if met.advised.mean < min(aim, met.today.mean):
        line += " They missed the target, and today's timetable did better."
    elif met.advised.high is not None and met.advised.high < aim:
        line += " They fell short of the target."
    early = check.shares["early"]
    return (
        f"{line} Trips over {review.target.minutes:g} minutes early would go from "
        f"{early.today.mean:.1%} to {early.advised.mean:.1%}."
    )


def _cost_in_words(cost: Cost) -> str:
    today, running, both = cost.today, cost.running, cost.both
    return (
        f"Re-blocked with no departure moved, {cost.day} takes "
        f"{counted(today.vehicles, 'vehicle')} with today's times. The needed running times make "
        f"that {running.vehicles:,}, and the needed layovers then make it {both.vehicles:,}. Paid "
        f"hours go from {today.paid_hours:,.1f} to {running.paid_hours:,.1f}, and then to "
        f"{both.paid_hours:,.1f}."
    )


def measures(target: Target) -> dict[str, str]:
    return {
        "on_time": f"at most {target.minutes:g} minutes late",
        "early": f"over {target.minutes:g} minutes early",
        "ready": "ready for the next trip",
    }


def check_table(check: Check, target: Target) -> Table:
    def cell(share: Estimate, form: str = ".1f", unit: str = "%") -> str:
        return with_interval(share.scaled(100), form, unit)

    return ["later trips", "today", "needed", "difference, points"], [
        [measures(target)[name], cell(s.today), cell(s.advised), cell(s.difference, "+z.1f", "")]
        for name, s in check.shares.items()
    ]


def check_notes(check: Check) -> list[str]:
    return [
        f"For the check, the bands and times were chosen again from the {check.earlier_days} days "
        f"before {check.start}. They cover {check.shares['on_time'].trips:,} of the "
        f"{check.observed:,} trips observed from then on, whose mean running time they take from "
        f"{check.minutes_today:.1f} to {check.minutes_advised:.1f} minutes. Brackets hold 95% "
        "intervals, which count days and not trips.",
        "A vehicle is ready if it has arrived and made its turn by the end of the layover. The "
        "needed layover is a least one, while today's is all that the block left, which can be "
        "more.",
    ]


def cost_frame(cost: Cost) -> pd.DataFrame:
    rows = [
        {"day": cost.day, "blocks": label, **vars(needs)}
        for name, label in _BLOCKINGS.items()
        if (needs := getattr(cost, name))
    ]
    return pd.DataFrame(rows)


def cost_table(cost: Cost) -> Table:
    return [cost.day, "vehicles", "paid hours", "hours on trips"], [
        [label, f"{vehicles:,}", f"{paid:,.1f}", f"{hours:,.1f}"]
        for _, label, vehicles, paid, hours in cost_frame(cost).itertuples(index=False)
    ]


def cost_notes(cost: Cost) -> list[str]:
    return [
        f"{cost.day} is a day of middling size. Of its {counted(cost.trips, 'trip')}, "
        f"{cost.longer:,} get longer, {cost.shorter:,} get shorter, and {cost.unadvised:,} were "
        "too little observed and keep their times.",
        "Each re-blocking takes the fewest vehicles, and with those the fewest paid hours. It has "
        "no limit on the fleet or on a block's length, and knows nothing of drivers, so compare "
        "the re-blockings with each other. Departures stay where they are, and moving some may "
        "win vehicles back.",
    ]


def method_notes(review: Review) -> list[str]:
    target, trips = review.target, review.trips
    share = f"{100 * target.share:g}%"
    notes = [
        "An observed running time ends when the trip arrived. It begins at the timetabled "
        "departure, or, if that is later, when the vehicle had come in and had its least turn. So "
        "it leaves out knock-on delay, the wait for a late vehicle, and takes in a late departure "
        "from any other cause. A trip with no actual arrival is not observed, and any delay that "
        "it passed on counts as the next trip's own.",
        f"The needed running time is the least that had {share} of trips at most "
        f"{target.minutes:g} minutes late, and is never below the median. The needed layover is "
        f"the least turn, plus the recovery time that has the vehicle ready after {share} of "
        "trips.",
        f"A band has a long tail if the needed time is over {target.minutes:g} minutes above the "
        "median. Most of its trips would then be early, so look for what holds up the slow ones "
        "before adding time to all.",
        "Bands go by the timetabled departure. A new one begins only where running times differ by "
        f"more than chance would explain. {enough(target)}",
    ]
    seen = trips.dropna(subset="ran")
    own = (seen["ran"] <= seen["timetabled"] + target.minutes).mean()
    notes.append(
        f"Over all the days, {own:.1%} of observed trips were not late by their running time "
        f"alone, and {(seen['arrived'] <= target.minutes).mean():.1%} with knock-on delay. Expect "
        "some such gap with the needed times too."
    )
    if held := int(trips["held"].sum()):
        notes.append(
            f"Left out: {counted(held, 'trip')} that the import held for a vehicle still on its "
            "last trip by the timetable."
        )
    return notes


def in_order(bands: pd.DataFrame) -> pd.DataFrame:
    """Route 2 comes before route 10."""

    def padded(column: pd.Series) -> pd.Series:
        return column.map(lambda text: re.sub(r"\d+", lambda digits: digits[0].zfill(20), text))

    return bands.sort_values(PATTERN, key=padded, kind="stable", ignore_index=True)


def pattern_name(band: Any, route: bool = True) -> str:
    names = [f"Route {band['route']}"] * bool(route and band["route"])
    names += [f"direction {band['direction']}"] * bool(band["direction"])
    return ", ".join([*names, f"{band['origin']} → {band['destination']}"])


def band_name(band: Any) -> str:
    return f"{clock_text(band['from'])}–{clock_text(band['until'])}"


def minutes(value: float) -> str:
    return "" if pd.isna(value) else f"{value:z.0f}"


def timetabled(band: Any) -> str:
    ends = (minutes(band[name]) for name in ("timetabled_least", "timetabled_most"))
    return "–".join(dict.fromkeys(ends))


def needed(band: Any) -> str:
    return minutes(band["running_time"]) + "*" * (band["note"] == LONG_TAIL) or "too little"


def starred(bands: pd.DataFrame) -> list[str]:
    return ["* A long tail: most trips would be early."] if LONG_TAIL in set(bands["note"]) else []


def most_short(bands: pd.DataFrame, target: Target, count: int) -> pd.DataFrame:
    """The bands that had the most late trips beyond the target's allowance."""
    beyond = (target.share - bands["on_time_today"]) * bands["observed"]
    return bands.loc[beyond[(beyond > 1e-6) & (bands["change"] > 0)].nlargest(count).index]


def short_table(bands: pd.DataFrame) -> Table:
    return ["trips", "not late today", "today", "median seen", "needed"], [
        [
            f"{pattern_name(band)}, {band_name(band)}",
            f"{band['on_time_today']:.0%}",
            timetabled(band),
            minutes(band["p50"]),
            needed(band),
        ]
        for band in bands.to_dict("records")
    ]
