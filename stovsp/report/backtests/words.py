"""A back-test's finding, notes and tables, for the terminal and the page alike."""

from collections.abc import Sequence

from stovsp.problem.rules import HELD
from stovsp.problem.scenarios import Kind
from stovsp.report.words import Table, counted
from stovsp.simulation.metrics import NOT_MODELLED
from stovsp.study.backtests.periods import Period
from stovsp.study.backtests.results import Calibration, Results, Saving
from stovsp.study.comparison import retiming_notes
from stovsp.study.figures import FIGURES, changes, long_in_words, most_risen, moved_in_words

_FEW_DAYS = 14


def rival_name(rival: str) -> str:
    return "what was operated" if rival == "current" else rival


def finding(results: Results) -> list[str]:
    """What was tested; then against the baselines, against what ran, the price, the forecasts."""
    dates, kinds = results.by_date(Kind.REPLAY).index, list(results.sections)
    span = f"{dates[0]} to {dates[-1]}" if len(dates) > 1 else dates[0]
    lines = [
        f"The {results.policy} policy planned {counted(len(dates), 'day')} ({span}), with a model "
        "that had seen only earlier days."
    ]
    best = {kind: results.saving(kind, results.best_baseline(kind)) for kind in kinds}
    operated = {kind: results.saving(kind, "current") for kind in kinds}
    for savings in (best, operated):
        if found := {kind: saving for kind, saving in savings.items() if saving}:
            lines += [_against(results.policy, found), price(results, found)]
    lines.append(moved_in_words(results.sections[Kind.REPLAY].means.get(results.policy, {})))
    if calibration := results.calibration:
        lines.append(calibration_in_words(calibration))
    return [line for line in lines if line]


def _against(policy: str, savings: dict[Kind, Saving]) -> str:
    rivals = list(dict.fromkeys(saving.rival for saving in savings.values()))
    whom = "what was operated" if rivals == ["current"] else "the best tuned baseline"
    if rivals == ["search"]:
        whom = "the same search with no learned prices"
    elif len(rivals) == 1 and rivals != ["current"]:
        whom += f" ({rivals[0]})"
    signs = {kind: saving.minutes.sign for kind, saving in savings.items()}

    def where(sign: int) -> str:
        kinds = [kind for kind in signs if signs[kind] == sign]
        return f" in {kinds[0]}" if len(kinds) < len(signs) else ""

    if -1 in signs.values():
        verdict = f"{whom[0].upper()}{whom[1:]} beats {policy}{where(-1)}"
    elif 1 in signs.values():
        verdict = f"It beats {whom}{where(1)}"
    else:
        verdict = f"No difference is shown from {whom}"
    amounts = [
        f"{_amount(saving)}{f' than {saving.rival}' * (len(rivals) > 1)} in {kind} "
        f"({_interval(saving)})"
        for kind, saving in savings.items()
    ]
    return f"{verdict}. The plans' knock-on delay is {', and '.join(amounts)}."


def _amount(saving: Saving) -> str:
    minutes = saving.minutes.mean
    if abs(minutes) < 5e-5:
        return "the same"
    share = f"{abs(saving.percent.mean):.1f}%, or " if saving.percent else ""
    size = f"{abs(minutes):,.{int(abs(minutes) < 10)}f} minutes a day"
    return f"{share}{size}{',' * bool(share)} {'lower' if minutes > 0 else 'higher'}"


def _interval(saving: Saving) -> str:
    change, unit = (saving.percent or saving.minutes).scaled(-1), "%" if saving.percent else ""
    if change.low is None:
        return "no interval"
    return f"95% interval {change.interval('+z.1f')}{unit}"


def price(results: Results, savings: dict[Kind, Saving]) -> str:
    """Against a baseline, only what would make a saving unfair: using more than it does."""
    if Kind.REPLAY not in savings:
        return ""
    saving, means = savings[Kind.REPLAY], results.sections[Kind.REPLAY].means
    operated = saving.rival == "current"
    names = [name for name in saving.worse if operated or name in HELD]
    listed = [changes(names, means[saving.rival], means[results.policy])] if names else []
    if not operated:
        return f"Worse than {saving.rival}, on average: {listed[0]}." if listed else ""
    if cross := savings.get(Kind.CROSS_REPLAY):
        means = results.sections[Kind.CROSS_REPLAY].means
        if more := [name for name in cross.worse if name not in (*names, *HELD)]:
            listed.append(
                f"in cross-replay, {changes(more, means['current'], means[results.policy])}"
            )
    long = long_in_words(most_risen(means["current"], means[results.policy]))
    text = f"{'No total' if long else 'Nothing'} is worse on average than what was operated."
    if listed:
        text = f"Worse on average than what was operated: {'; '.join(listed)}."
    text += f" {long}" * bool(long)
    on_days = [
        f"{FIGURES[name][0]} on {count}"
        for name, count in saving.days_worse.items()
        if count and name in ("knock_on_minutes", *HELD) and name not in names
    ]
    total = counted(results.sections[Kind.REPLAY].days, "day")
    return text + (f" Of the {total}, some were worse: {'; '.join(on_days)}." if on_days else "")


def calibration_in_words(found: Calibration) -> str:
    text = (
        f"The model's 90% band for a day's knock-on held {found.inside} of "
        f"{counted(found.days, 'day')} ({found.share_inside:.0%})"
    )
    if found.inside < found.fewest:
        return f"{text}, too few to rely on it: {found.above} were above and {found.below} below."
    return text + (", so it is wider than it need be." if found.inside > found.most else ".")


def notes(results: Results, periods: Sequence[Period]) -> list[str]:
    replay, cross = results.sections[Kind.REPLAY], results.sections.get(Kind.CROSS_REPLAY)
    found = [
        "Replay runs a plan on its day's own delays. Cross-replay runs it on the own delays of "
        "nearby back-test days that its model had not seen, and so depends less on luck.",
        "The 95% intervals allow for neighbouring days being alike, and for days sharing their "
        "delays in cross-replay. They say nothing of a season that was not tested.",
    ]
    if replay.days < 2 * _FEW_DAYS:
        found.append(f"With {counted(replay.days, 'day')}, the intervals are themselves rough.")
    if alone := replay.days - (cross.days if cross else 0):
        found.append(f"{counted(alone, 'day')} had no other day to borrow from in cross-replay.")
    if (fewest := min(len(period.earlier) for period in periods)) < _FEW_DAYS:
        found.append(f"One model had only {fewest} earlier days to learn from.")
    if "current" in replay.means:
        found.append(
            "The records already hold each day's cancellations and swaps. Replay therefore favours "
            "what was operated (`current`), whose swaps were made once the delays were known. "
            f"{NOT_MODELLED} What was operated had to allow for them."
        )
    held = all(day.rules.holds_today for period in periods for day in period.days)
    saving = results.saving(Kind.REPLAY, "current") if held else None
    if saving and (
        same := replay.days - saving.days_better - saving.days_worse["knock_on_minutes"]
    ):
        found.append(
            f"On {counted(same, 'day')} the knock-on equals that of what was operated. A search "
            "that finds no gain returns that schedule, and a longer --time-limit or an --allow "
            "may find one."
        )
    if any(day.rules.assume for period in periods for day in period.days):
        found.append("Plans and forecasts rest on the assumed delays, and not on the records.")
    found += retiming_notes([day for period in periods for day in period.days])
    return [*found, *results.faults]


def savings_table(results: Results, kind: Kind) -> Table:
    """The first policy's change in knock-on from each rival, the strongest first."""
    means, rows = results.sections[kind].means, []
    for rival in sorted(means, key=lambda policy: means[policy]["knock_on_minutes"]):
        if saving := results.saving(kind, rival):
            change = saving.minutes.scaled(-1)
            verdict = ("no difference shown", "worse", "better")[change.sign]
            rows.append(
                [
                    rival,
                    f"{change.mean:+z,.1f}",
                    change.interval("+z,.1f"),
                    f"{-saving.percent.mean:+z.1f}%" if saving.percent else "",
                    str(saving.days_better),
                    str(saving.days_worse["knock_on_minutes"]),
                    verdict if change.low is not None else "",
                ]
            )
    first = f"{results.policy} against"
    return [first, "minutes a day", "95% interval", "share", "days better", "days worse", ""], rows
