"""The advised timetable in words and tables: what it gains, and what it spends."""

import pandas as pd

from stovsp.problem.check import ROUNDING
from stovsp.report.contrast import worse_in_words
from stovsp.report.key_figures import change_text, key_figure, verdict_of
from stovsp.report.words import KeyFigure, Table, counted, with_interval
from stovsp.study.contrast import direction
from stovsp.study.figures import FIGURES
from stovsp.study.runtimes.fitting import Fit
from stovsp.study.runtimes.forecast import Window
from stovsp.study.runtimes.review import Review
from stovsp.study.runtimes.trial import RIVALS, Trial
from stovsp.study.runtimes.trips import line_of

ON_PAPER = "No vehicle arrives any sooner: this is a truer timetable, and no saving of delay."
SPENT = ("paid_hours", "vehicles")
_SHARES = ("on_time", "late", "early")
_MORE_LATE = 0.005  # of all trips, from which the answer tells of it


def answer(review: Review) -> str:
    fit, trial = review.fit, review.trial
    whose = "today's" if fit.has_today else "the fewest"
    within = f"Within {whose} vehicles and {'allowed ' * _pays_more(fit)}hours"
    if not fit.change.any():
        why = "can change" if fit.wanted.any() else "would gain by a change"
        return f"{within}, no running time of {fit.day.name} {why}."
    most = f"which change {by_line(fit).index[0]} most"
    if trial is None:
        changed = counted(int((fit.change != 0).sum()), "new running time")
        return f"{within}, the advice has {changed}, {most}, and no later day has checked it."
    advised, today, flat = (trial.means[name]["on_time"] for name in ("advised", *RIVALS))
    against, doubts = trial.differences["today"], []
    if not direction(against["on_time"]):
        doubts.append("chance could explain the difference from today")
    if against["late"].mean >= _MORE_LATE:
        doubts.append("more trips would be late")
    return (
        f"{within}, new running times, {most}, would have put {advised:.1%} of trips on time on "
        f"{counted(trial.days, 'later day')}, against {today:.1%} today and {flat:.1%} with flat "
        f"padding{', but ' * bool(doubts)}{', and '.join(doubts)}."
    )


def _pays_more(fit: Fit) -> bool:
    return "paid_hours" in fit.spent.worse


def finding(review: Review) -> list[str]:
    lines = [answer(review)]
    if review.fit.change.any():
        lines += [*verdict(review), spent_in_words(review.fit), ON_PAPER]
    return [*lines, records_in_words(review)]


def verdict(review: Review) -> list[str]:
    if (trial := review.trial) is None:
        return []
    said = []
    for rival, name in zip(RIVALS, ("today's timetable", "flat padding"), strict=True):
        gain = trial.differences[rival]["on_time"]
        way = {1: "beats", -1: "loses to", 0: "cannot be told from"}[direction(gain)]
        points = with_interval(gain.scaled(100), "+z.1f", " points", "95% interval ")
        said.append(f"{way} {name}, at {points}")
    labels, today, advised = measures(review.aim.window), *_both(trial)
    moves = (f"{labels[n]} from {today[n]:.1%} to {advised[n]:.1%}" for n in ("late", "early"))
    return [
        f"The advice {', and '.join(said)}.",
        f"It takes trips {', and '.join(moves)}. Early running goes from {today['ahead']:.1f} to "
        f"{advised['ahead']:.1f} minutes a trip.",
    ]


def _both(trial: Trial) -> tuple[dict[str, float], dict[str, float]]:
    return trial.means["today"], trial.means["advised"]


def records_in_words(review: Review) -> str:
    dates = review.trips["date"]
    text = (
        f"{review.trips['ran'].count():,} of {counted(len(dates), 'trip')} were observed, on "
        f"{counted(dates.nunique(), 'day')} from {dates.min()} to {dates.max()}."
    )
    if len({date.weekday() < 5 for date in set(dates)}) > 1:
        text += (
            " Weekdays and weekends are taken together. If they run differently, the advice fits "
            "neither: ask for each with --only."
        )
    return text


def spent_in_words(fit: Fit) -> str:
    change, (today, advised) = fit.change, _layover_hours(fit)
    moves = [
        f"{counted(len(minutes), 'trip')} would get {counted(int(minutes.sum()), 'minute')} {way}"
        for way, minutes in (("more", change[change > 0]), ("less", -change[change < 0]))
        if len(minutes)
    ]
    if not moves:
        return f"On {fit.day.name}, every trip keeps its running time."
    text = (
        f"On {fit.day.name}, {', and '.join(moves)}. No departure moves, so timetabled layover "
        f"goes from {today:,.1f} to {advised:,.1f} hours."
    )
    kept = " Every layover of 5, 15, 30 or 45 minutes stays at least that long." * fit.keeps_breaks
    return f"{text}{kept} {worse_in_words(fit.spent, ' than today')}".strip()


def _layover_hours(fit: Fit) -> tuple[float, float]:
    layover = fit.trips["layover"]
    return layover.sum() / 60, (layover - fit.change).sum() / 60


def measures(window: Window) -> dict[str, str]:
    return {
        "on_time": "on time",
        "late": f"over {counted(window.late, 'minute', 'g')} late",
        "early": f"over {counted(window.early, 'minute', 'g')} early",
        "ahead": "minutes early, a trip",
        "off": "minutes early or late, a trip",
    }


def key_figures(review: Review) -> list[KeyFigure]:
    figures, labels = [], measures(review.aim.window)
    for name in _SHARES if review.trial else ():
        assert review.trial
        today, advised = _both(review.trial)
        gap = review.trial.differences["today"][name].scaled(-1 if name == "on_time" else 1)
        values = f"{advised[name]:.1%}", f"{today[name]:.1%}"
        change = change_text(".1%", today[name], advised[name]) if direction(gap) else ""
        verdict = verdict_of(direction(gap), gap.mean)
        figures.append(KeyFigure(labels[name], *values, verdict, change))
    label, before, after, verdict = spent_table(review.fit)[1][1]
    change = change_text(",.1f", *_layover_hours(review.fit), as_share=True) if verdict else ""
    figures.append(KeyFigure(label, after, before, verdict, change))
    return figures + [key_figure(review.fit.spent, name) for name in SPENT]


def terms(review: Review) -> dict[str, str]:
    labels = measures(review.aim.window)
    return {
        "on time": f"A trip is on time unless it arrives {labels['late']} or {labels['early']}.",
        "flat padding": "Flat padding spreads the same minutes evenly over all trips.",
        "running time": "A running time is what the timetable allows from a trip's start to end.",
    }


def spent_table(fit: Fit) -> Table:
    """Today's figures beside the advised. Only a loss is marked, as a gain is one on paper."""
    trips, spent = fit.trips, fit.spent
    running = trips["timetabled"].sum() / 60, (trips["timetabled"] + fit.change).sum() / 60
    layover = _layover_hours(fit)
    spare = trips["layover"] - trips["turn"]
    tight = [int((each < 1 - ROUNDING).sum()) for each in (spare, spare - fit.change)]
    rows = [
        ["hours on trips", *(f"{hours:,.1f}" for hours in running), ""],
        [
            "hours of layover",
            *(f"{h:,.1f}" for h in layover),
            "worse" if layover[0] - layover[1] > 0.05 else "",
        ],
        [
            "layovers with no minute to spare",
            *map("{:,}".format, tight),
            "worse" * (tight[1] > tight[0]),
        ],
    ]
    for name in dict.fromkeys(["vehicles", "paid_hours", *spent.worse]):
        cells = [FIGURES[name].text(side.means[name]) for side in (spent.theirs, spent.ours)]
        rows.append([FIGURES[name].label, *cells, "worse" * (name in spent.worse)])
    return [fit.day.name, "today", "advised", ""], rows


def spent_notes(fit: Fit) -> list[str]:
    notes = [
        "Layover that becomes running time is time that late vehicles already spend on the road. "
        "A driver's rest is unchanged unless vehicles then wait on the way to keep the new times."
    ]
    if short := int((fit.change != fit.wanted).sum()):
        notes.append(
            f"The limits hold back {counted(short, 'trip')} from the running time that would suit "
            f"best, by {counted(int(abs(fit.wanted - fit.change).sum()), 'minute')} in all."
        )
    if unknown := int((~fit.known).sum()):
        notes.append(
            f"Nothing was observed on the route and ends of {counted(unknown, 'trip')}, which keep "
            "their times."
        )
    return notes


def trial_table(trial: Trial, window: Window) -> Table:
    rows = []
    for name, label in measures(window).items():
        form, scale, digits = (".1%", 100, "+z.1f") if name in _SHARES else (".2f", 1, "+z.2f")
        means = (format(trial.means[times][name], form) for times in (*RIVALS, "advised"))
        gaps = (trial.differences[rival][name].scaled(scale) for rival in RIVALS)
        rows.append([label, *means, *(with_interval(gap, digits) for gap in gaps)])
    return ["later trips", "today", "flat", "advised", "against today", "against flat"], rows


def trial_notes(trial: Trial) -> list[str]:
    counted_in = (
        "days, and not trips"
        if trial.days > 1
        else f"{counted(trial.groups, 'group')} of routes, so they leave out how days differ"
    )
    return [
        f"For the check, each day from {trial.start} was given running times from the days before "
        f"that date, within its own vehicles and hours. They are set against the real arrivals of "
        f"{counted(trial.trips, 'trip')}, knock-on delay and all. Differences of shares are in "
        f"points. Brackets hold 95% intervals, which count {counted_in}.",
        f"Flat padding spreads the same total evenly over the trips, at {trial.added:+z.2f} "
        "minutes each, and is held to no limit.",
    ]


def by_line(fit: Fit) -> pd.DataFrame:
    """The minutes a day of each route or leg that changes, with the most changed first."""
    minutes = pd.DataFrame(
        {
            "trips": 1,
            "added": fit.change.clip(min=0),
            "cut": -fit.change.clip(max=0),
            "lacking": (fit.wanted - fit.change).clip(min=0),
        }
    )
    lines = minutes.groupby(line_of(fit.trips)).sum()
    moved = (lines["added"] + lines["cut"]).sort_values(ascending=False, kind="stable")
    return lines.loc[moved.index[moved > 0]]


def lines_table(review: Review, count: int) -> Table:
    header = ["", "trips", "minutes added", "cut", "still lacking"]
    lines = by_line(review.fit).head(count)
    rows = [[str(name), *map("{:,}".format, cells)] for name, *cells in lines.itertuples()]
    if review.trial:
        header += ["on time today", "advised"]
        shares = review.trial.by_line.reindex(lines.index).to_numpy()
        for row, pair in zip(rows, shares, strict=True):
            row += ["" if pd.isna(share) else f"{share:.0%}" for share in pair]
    return header, rows
