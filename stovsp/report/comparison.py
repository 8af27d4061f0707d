"""Several policies side by side, for a comparison, a study and a back-test alike."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from stovsp.policy.planner import UNMOVED
from stovsp.problem.resources import HELD, OF_PRACTICES
from stovsp.problem.rules import MOVED
from stovsp.problem.scenarios import Kind
from stovsp.report.contrast import moved_in_words, price_in_words, with_fleet, would_save
from stovsp.report.costs import cost_in_words
from stovsp.report.terms import plain_name
from stovsp.report.words import (
    ONLY_DELAYS,
    Table,
    counted,
    figures_table,
    filled,
    joined,
    not_modelled,
    with_interval,
)
from stovsp.study.comparison import Comparison
from stovsp.study.contrast import Contrast
from stovsp.study.figures import COST, FIGURES, KNOCK_ON, OF_DRIVERS
from stovsp.study.table import Cover, Section

COMPARED = (COST, KNOCK_ON)
_MAIN = (COST, "vehicles", "delay_minutes", KNOCK_ON, "on_time_share")
_IF_ANY = (
    "deadhead_minutes", "spare_calls", "swaps", "changes", "breakdowns", "cancellations", *MOVED,
    "electric_vehicles", "charging_delay_minutes", "vehicles_at_reserve", "vehicles_not_refilled",
)  # fmt: skip


def heading(section: Section) -> str:
    days, scenarios = counted(section.days, "day"), counted(section.scenarios, "scenario", "d")
    return f"{section.scored_on}: {days}, {scenarios} each"


def shown_figures(section: Section) -> list[str]:
    every = section.means.values()
    # A bus operation, where its limits drive the cost of drivers. There, a 0 is worth showing too.
    buses = section.in_blocks or any(means["route_changes"] for means in every)
    limited = [name for name in HELD if buses and any(name in means for means in every)]
    limited += ["paid_hours"] * any("changes" in means for means in every)
    some = [name for name in _IF_ANY if any(means.get(name) for means in every)]
    drivers = [name for name in OF_DRIVERS if any(name in means for means in every)]
    # Practices have long names, so a sentence gives those that are worse.
    worse = [n for each in section.against_today.values() for n in each.notable(each.worse)]
    worse = [name for name in worse if name not in OF_PRACTICES]
    return list(dict.fromkeys([*_MAIN, *limited, *some, *drivers, *worse]))


def means_table(section: Section) -> Table:
    return figures_table("policy", shown_figures(section), section.means.items())


def price(section: Section, policy: str) -> str:
    """Of any saving against `current`. It is empty where none is known."""
    today = section.against_today.get(policy)
    moved = moved_in_words(section.means.get(policy, {}))
    return joined(*(price_in_words(today) if today else ()), moved)


def first_rival(section: Section) -> str | None:
    """What the first policy is set against before all else: today, or the nearest to it."""
    if section.stand_in in section.rivals:
        return section.stand_in
    return section.strongest(COST) or next(iter(section.rivals), None)


def against_in_words(section: Section, rival: str) -> str:
    """One sentence: the knock-on that the first policy saves, and the fleet that it takes."""
    contrast = section.rivals[rival]
    share = contrast.percent(KNOCK_ON)
    share_of = f", or {abs(share.mean):.0f}%" if share and 1 <= abs(share.mean) < 99.5 else ""
    return (
        f"Against {plain_name(rival)}, “{section.policy}” {would_save(contrast.saved)}{share_of}, "
        f"{with_fleet(contrast)}."
    )


def headline(main: Section, sections: Sequence[Section], rival: str) -> str:
    """Cross-replay can show a saving that the days' own delays do not, so replay is told too."""
    lines = [against_in_words(main, rival)]
    if len(sections) > 1:
        lines.append(f"That is scored on {main.scored_on}.")
    for other in sections:
        if other is not main and other.scored_on is Kind.REPLAY and rival in other.rivals:
            lines.append(f"In replay it {would_save(other.rivals[rival].saved)}.")
    return " ".join(lines)


def verdict(section: Section, rival: str, figure: str) -> str:
    difference = section.rivals[rival].difference(figure)
    if difference.low is None:
        cause = "one day" if section.days == 1 else "a difference that never varies"
        return f"{cause} gives no interval"
    if not difference.sign:
        return "no difference shown"
    return f"{section.policy if difference.sign < 0 else rival} is better"


def verdict_with_fleet(section: Section, rival: str, figure: str) -> str:
    """More vehicles can buy any saving of delay, so fleets that differ are named."""
    contrast, text = section.rivals[rival], verdict(section, rival, figure)
    if contrast.slight("vehicles"):
        return text
    if not (sign := contrast.difference(figure).sign):
        return f"{text}, and {section.policy} runs {with_fleet(contrast)}"
    winner = contrast if sign < 0 else Contrast(contrast.theirs, contrast.ours)
    but = "but " * (winner.difference("vehicles").mean > 0)
    return f"{text}, {but}{with_fleet(winner)}"


def savings_table(section: Section, figure: str, count_days: bool = False) -> Table:
    """What the first policy saves against each rival. Below 0, the rival does better."""
    saves = f"{FIGURES[figure].label} saved"
    header = [f"{section.policy} against", saves, "95% interval", "share"]
    form, rows = "z" + FIGURES[figure].form, []
    for rival, contrast in section.rivals.items():
        saved, percent = contrast.difference(figure).scaled(-1), contrast.percent(figure)
        row = [rival, format(saved.mean, form), saved.interval(form)]
        row.append(f"{-percent.mean:z.2f}%" if percent else "")
        if count_days:
            row += [str(contrast.days_better(figure)), str(contrast.days_worse(figure))]
        rows.append([*row, verdict_with_fleet(section, rival, figure)])
    return [*header, *["days better", "days worse"] * count_days, "verdict"], rows


def sweep_table(
    setting: str,
    points: Sequence[tuple[str, Section | str]],
    figure: str,
    among: Collection[str] | None = None,
) -> tuple[Table, list[str]]:
    """A row for each value of `setting`, and notes on their prices and on why any has no plan.

    The strongest rival is the one `among` those named that has the least of `figure`.
    """

    def share(section: Section, rival: str | None, name: str) -> str:
        percent = section.rivals[rival].percent(name) if rival in section.rivals else None
        return with_interval(percent.scaled(-1), "z.2f", "%") if percent else ""

    means = [(v, {} if isinstance(s, str) else s.means[s.policy]) for v, s in points]
    header, rows = figures_table(setting.split(".")[-1], (*_MAIN, *OF_DRIVERS), means)
    header += ["strongest rival", f"{FIGURES[figure].label} saved against it", "verdict"]
    header.append("knock-on saved against today")
    notes = []
    for row, (value, section) in zip(rows, points, strict=True):
        if isinstance(section, str):
            row[1:] = ["no plan found", *[""] * (len(header) - 2)]
            notes.append(f"At {value}: {section}")
            continue
        best = section.strongest(figure, among)
        row += [best or "", share(section, best, figure)]
        row.append(verdict_with_fleet(section, best, figure) if best else "")
        row.append(share(section, section.today, KNOCK_ON))
        if told := price(section, section.policy):
            notes.append(f"At {value}: {told}")
    return filled((header, rows)), notes


def comparison_dict(comparison: Comparison) -> dict[str, Any]:
    return {"sections": list(map(section_dict, comparison.sections)), "notes": notes(comparison)}


def section_dict(section: Section) -> dict[str, Any]:
    differences = [
        {
            "rival": rival,
            "figure": figure,
            "difference": asdict(contrast.difference(figure)),
            "percent": (percent := contrast.percent(figure)) and asdict(percent),
            "verdict": verdict(section, rival, figure),
            "verdict_with_fleet": verdict_with_fleet(section, rival, figure),
        }
        for rival, contrast in section.rivals.items()
        for figure in COMPARED
    ]
    about = ("scored_on", "days", "scenarios", "means", "intervals_cover", "in_blocks")
    worse = {policy: contrast.worse for policy, contrast in section.against_today.items()}
    return {k: getattr(section, k) for k in about} | {"differences": differences, "worse": worse}


def retiming_note(shares_shifts: bool) -> str:
    season = "one shift for all the days" if shares_shifts else "a shift for each day"
    return (
        f"Every policy but `current` and `unshifted` is retimed, and a task has {season}. A moved "
        "task is taken to keep its own delay, and its lateness is measured against its new times."
    )


def dispatch_note(replay: bool) -> str:
    operated = " In replay, `current` as a rival has none, as the records hold its own swaps."
    return (
        "A dispatcher re-plans each day as it unfolds, and the figures are of the day as it came "
        f"to be.{operated * replay} It knows nothing of crews, gates or maintenance, and a task's "
        "own delay is taken to be the same on any vehicle."
    )


def notes(comparison: Comparison) -> list[str]:
    """What a reader must know to weigh the figures."""
    scores, found = comparison.scores, [cost_in_words(comparison.prices)] * bool(comparison.prices)
    sources = {score.scored_on for score in scores}
    priced = {score.policy for score in scores} - {"search", "even", *UNMOVED}
    if seen := comparison.days_seen:
        found.append(f"The model was trained on {seen} of these days, which flatters it.")
    if seen is None and priced:
        found.append("With no model, the baselines are untuned.")
    if priced and comparison.holds_today:
        found.append(ONLY_DELAYS)
    if comparison.retimed:
        found.append(retiming_note(comparison.shares_shifts))
    if Kind.PLANNING in sources:
        found.append("Scoring on the planning scenarios flatters the policies that plan on them.")
    if Kind.REPLAY in sources:
        found.append(
            "Replay uses each day's own delays, averaged over ways of breaking ties. It favours "
            "`current`, whose swaps were made once those delays were known. Cross-replay uses the "
            "other days' delays, and its intervals allow for the days sharing them."
        )
    if any("changes" in (score.figures or ()) for score in scores):
        found.append(dispatch_note(Kind.REPLAY in sources))
    if any(source.assumed for source in sources):
        found.append(
            "The delays are assumed, not observed. Schedules are planned for the middle "
            "assumption; mild halves it and severe doubles it."
        )
    found += _cover_notes(comparison.sections)
    if any(source.drawn for source in sources):
        found.append("No interval allows for real delays being unlike those that were drawn.")
    if repeated := comparison.days_repeated:
        found.append(
            f"{repeated} of the days repeat an earlier one's timetable and rules, so they take its "
            "plans. Each is scored on delays of its own."
        )
    left_out = not_modelled({name for score in scores for name in score.figures or ()})
    if any(score.policy == "current" for score in scores):
        found.append(f"{left_out} `current` has to allow for them.")
    return found + list(dict.fromkeys(score.fault for score in scores if score.fault))[:3]


def _cover_notes(sections: Sequence[Section]) -> list[str]:
    covered: dict[Cover, list[Kind]] = {}
    for section in sections:
        differences = (each.difference(n) for each in section.rivals.values() for n in COMPARED)
        if any(difference.low is not None for difference in differences):
            covered.setdefault(section.intervals_cover, []).append(section.scored_on)
    where = {cover: f" ({'; '.join(kinds)})" for cover, kinds in covered.items()}
    return [f"The intervals{where[each] * (len(where) > 1)} cover {each}." for each in where]
