"""A back-test's finding and notes, for the terminal and the page alike."""

from collections.abc import Mapping, Sequence

from stovsp.policy.planner import OPERATORS
from stovsp.policy.season import shares_shifts
from stovsp.problem.resources import HELD
from stovsp.problem.scenarios import Kind
from stovsp.report.comparison import dispatch_note, retiming_note
from stovsp.report.contrast import less_or_more, moved_in_words, price_in_words, worse_in_words
from stovsp.report.words import capital, counted, joined, not_modelled
from stovsp.study.backtests.periods import Period
from stovsp.study.backtests.results import Calibration, Results
from stovsp.study.figures import FIGURES, KNOCK_ON

_FEW_DAYS = 14


def rival_name(rival: str) -> str:
    return {"planned": "the planned blocks", "current": "what was operated"}.get(rival, rival)


def finding(results: Results) -> list[str]:
    """What was tested; then against any planned blocks, the baselines and what ran."""
    replay = results.sections[Kind.REPLAY]
    dates = replay.cards[results.policy].by_day.index
    span = f"{dates[0]} to {dates[-1]}" if len(dates) > 1 else dates[0]
    lines = [
        f"The {results.policy} policy planned {counted(len(dates), 'day')} ({span}), with a model "
        "that had seen only earlier days."
    ]
    if (changes := replay.means[results.policy].get("changes")) is not None:
        lines[0] += f" A dispatcher then changed {changes:,.1f} connections a day, in replay."
    if "planned" in replay.rivals:
        lines.append(_against(results, dict.fromkeys(results.sections, "planned")))
        lines.append(_price(results, "planned"))
    if best := {kind: rival for kind in results.sections if (rival := results.best_baseline(kind))}:
        lines.append(_against(results, best))
    if rival := best.get(Kind.REPLAY):
        lines.append(worse_in_words(replay.rivals[rival], f" on average than {rival}"))
    if "current" in replay.rivals:
        lines.append(_against(results, dict.fromkeys(results.sections, "current")))
        lines.append("" if "planned" in replay.rivals else _price(results, "current"))
    lines.append(moved_in_words(replay.means[results.policy]))
    if calibration := results.calibration:
        lines.append(calibration_in_words(calibration))
    return [line for line in lines if line]


def _against(results: Results, rivals: Mapping[Kind, str]) -> str:
    """`rivals` has the one to beat in each kind of scoring."""
    names = list(dict.fromkeys(rivals.values()))
    whom = "the best tuned baseline" + f" ({names[0]})" * (len(names) == 1)
    if names[0] in OPERATORS:
        whom = rival_name(names[0])
    elif names == ["search"]:
        whom = "the search with no learned prices"
    contrasts = {kind: results.sections[kind].rivals[rival] for kind, rival in rivals.items()}

    def where(sign: int) -> str | None:
        kinds = [kind for kind, contrast in contrasts.items() if contrast.saved.sign == sign]
        return None if not kinds else f" in {kinds[0]}" * (len(kinds) < len(contrasts))

    verdict = f"No difference is shown from {whom}"
    if (lost := where(-1)) is not None:
        verdict = f"{capital(whom)} beat{'s' * (names != ['planned'])} {results.policy}{lost}"
    elif (won := where(1)) is not None:
        verdict = f"It beats {whom}{won}"
    amounts = []
    for kind, contrast in contrasts.items():
        minutes, amount = abs(contrast.saved.mean), less_or_more(contrast, KNOCK_ON)
        if minutes and contrast.percent(KNOCK_ON):
            amount += f", or {minutes:,.{int(minutes < 10)}f} minutes a day,"
        amounts.append(f"{amount}{f' against {rivals[kind]}' * (len(names) > 1)} in {kind}")
    return f"{verdict}. The plans' knock-on delay is {', and '.join(amounts)}."


def _price(results: Results, rival: str) -> str:
    """Against one of the operator's schedules: on average, and on single days."""
    replay, cross = results.sections[Kind.REPLAY], results.sections.get(Kind.CROSS_REPLAY)
    operated = replay.rivals[rival]
    lines = price_in_words(operated, f" on average than {rival_name(rival)}")
    if cross:
        told = (*operated.worse, *HELD)
        if more := worse_in_words(cross.rivals[rival], " in cross-replay", but=told):
            lines[0] = joined(lines[0] if operated.worse else "", more)
    on_days = [
        f"{FIGURES[name].label} on {count}"
        for name in operated.judged
        if name in (KNOCK_ON, *HELD) and name not in operated.worse
        if (count := operated.days_worse(name))
    ]
    if on_days:
        lines.append(
            f"Of the {counted(replay.days, 'day')}, some were worse: {'; '.join(on_days)}."
        )
    return joined(*lines)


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
            f"{not_modelled(replay.means[results.policy])} "
            "What was operated had to allow for them."
        )
    if "changes" in replay.means[results.policy]:
        found.append(dispatch_note(replay=True))
    days = [day for period in periods for day in period.days]
    held = all(day.rules.holds_today for day in days)
    operated = replay.rivals.get(replay.today) if held else None
    if operated and (
        same := replay.days - operated.days_better(KNOCK_ON) - operated.days_worse(KNOCK_ON)
    ):
        found.append(
            f"On {counted(same, 'day')} the knock-on equals that of {rival_name(replay.today)}. "
            "A search that finds no gain returns that schedule, and a longer --time-limit or an "
            "--allow may find one."
        )
    if any(day.rules.assume for day in days):
        found.append("Plans and forecasts rest on the assumed delays, and not on the records.")
    if any(day.leeway.any for day in days):
        found.append(retiming_note(shares_shifts(days)))
    for policy, why in results.faults.items():
        found.append(f"`{policy}` is left out of the means: {why}.")
    return found
