"""A back-test's finding and notes, for the terminal and the page alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from stovsp.policy.planner import OPERATORS
from stovsp.policy.season import shares_shifts
from stovsp.problem.operations import Operations
from stovsp.problem.resources import HELD
from stovsp.problem.scenarios import Kind
from stovsp.report.comparison import dispatch_note, retiming_note
from stovsp.report.contrast import (
    moved_in_words,
    nothing_worse,
    price_in_words,
    with_fleet,
    worse_in_words,
    would_save,
)
from stovsp.report.costs import cost_in_words
from stovsp.report.terms import plain_name
from stovsp.report.words import counted, joined, not_modelled
from stovsp.study.backtests.periods import Period
from stovsp.study.backtests.results import Calibration, Results
from stovsp.study.contrast import Contrast, direction
from stovsp.study.figures import FIGURES, KNOCK_ON
from stovsp.study.prices import distinct_prices
from stovsp.study.table import Section

_FEW_DAYS = 14


@dataclass(frozen=True)
class Finding:
    """The verdict rests on replay, the test of what would have happened on those very days.

    `price` is what is worse there. `other_test` is what cross-replay says, and why it differs.
    """

    answer: str
    price: str = ""
    other_test: str = ""
    tests_disagree: bool = False
    rivals: Sequence[str] = ()
    basis: Sequence[str] = ()

    @property
    def lines(self) -> list[str]:
        every = self.answer, self.price, self.other_test, *self.rivals, *self.basis
        return list(filter(None, every))


def rivals_in_order(results: Results) -> list[str]:
    """The planned blocks hold no hindsight, so they go before what was operated."""
    wanted = "planned", "current", results.best_baseline(Kind.REPLAY)
    known = results.sections[Kind.REPLAY].rivals
    return [name for name in wanted if name and name in known] or list(known)[:1]


def finding(results: Results) -> Finding:
    replay, basis = results.sections[Kind.REPLAY], _basis(results)
    if not (rivals := rivals_in_order(results)):
        minutes = replay.means[results.policy][KNOCK_ON]
        alone = f"In replay, “{results.policy}” has {minutes:,.0f} minutes of knock-on delay a day."
        return Finding(alone, basis=basis)
    rival, cross = rivals[0], _crossed(results, rivals[0])
    return Finding(
        f"In replay of {counted(replay.days, 'day')}, {_verdict(replay, rival)}.",
        _price(replay, rival),
        _other_test(replay.rivals[rival], cross, rival) if cross else "",
        bool(cross and direction(cross.saved) != direction(replay.rivals[rival].saved)),
        [_further_rival(results, each) for each in rivals[1:]],
        basis,
    )


def _crossed(results: Results, rival: str) -> Contrast | None:
    cross = results.sections.get(Kind.CROSS_REPLAY)
    return cross.rivals.get(rival) if cross else None


def _verdict(section: Section, rival: str, role: str = "") -> str:
    contrast, whom = section.rivals[rival], _named(rival) + role
    way = {1: "beats", -1: "loses to", 0: "cannot be told from"}[contrast.saved.sign]
    return (
        f"“{section.policy}” {way} {whom}: it {would_save(contrast.saved)}, {with_fleet(contrast)}"
    )


def _named(policy: str) -> str:
    return "“current” (what was operated)" if policy == "current" else plain_name(policy)


def _other_test(replayed: Contrast, cross: Contrast, rival: str) -> str:
    why = "the same plans meet other days' delays, so the luck of a few days counts for less"
    if rival == "current":
        why = (
            "“current” loses its hindsight, as its swaps were made for one day's delays and now "
            "meet other days'"
        )
    worse = worse_in_words(cross, " in cross-replay alone", but=(KNOCK_ON, *replayed.worse))
    return joined(f"In cross-replay it {would_save(cross.saved)}. There {why}.", worse)


def _further_rival(results: Results, rival: str) -> str:
    replay = results.sections[Kind.REPLAY]
    role = ", the best tuned baseline there" * (rival not in OPERATORS)
    lines = [f"In replay, {_verdict(replay, rival, role)}."]
    if rival not in OPERATORS:
        lines.append(worse_in_words(replay.rivals[rival], " there", but=(KNOCK_ON, "vehicles")))
        if Kind.CROSS_REPLAY in results.sections:
            rival = results.best_baseline(Kind.CROSS_REPLAY) or rival
    if cross := _crossed(results, rival):
        best = ", the best there" * (rival not in OPERATORS)
        lines.append(f"In cross-replay, against “{rival}”{best}, it {would_save(cross.saved)}.")
    return joined(*lines)


def _price(replay: Section, rival: str) -> str:
    """On average, and on single days."""
    contrast, than = replay.rivals[rival], " on average in replay"
    lines = [worse_in_words(contrast, than) or nothing_worse(contrast, than)]
    if rival in OPERATORS:
        lines = price_in_words(contrast, than)
    return joined(*lines, worse_days(contrast))


def worse_days(contrast: Contrast) -> str:
    """Of the figures that the headline does not already give as worse."""
    told, days = contrast.notable(contrast.worse), len(contrast.ours.by_day)
    counts = [
        f"{FIGURES[name].label} on {count}"
        for name in contrast.judged
        if name in (KNOCK_ON, *HELD) and name not in told
        if (count := contrast.days_worse(name))
    ]
    return f"Of the {counted(days, 'day')}, some were worse: {'; '.join(counts)}." * bool(counts)


def _basis(results: Results) -> list[str]:
    replay = results.sections[Kind.REPLAY]
    tested = f"Each day ({span(results)}) was planned by a model of earlier days alone."
    if (changes := replay.means[results.policy].get("changes")) is not None:
        tested += f" A dispatcher then changed {changes:,.1f} connections a day, in replay."
    calibration = calibration_in_words(results.calibration) if results.calibration else ""
    return [moved_in_words(replay.means[results.policy]), tested, calibration]


def span(results: Results) -> str:
    dates = results.sections[Kind.REPLAY].cards[results.policy].by_day.index
    return f"{dates[0]} to {dates[-1]}" if len(dates) > 1 else dates[0]


def calibration_in_words(found: Calibration) -> str:
    text = (
        f"The model's 90% band for a day's knock-on held {found.inside} of "
        f"{counted(found.days, 'day')} ({found.share_inside:.0%})"
    )
    if found.inside < found.fewest:
        return f"{text}, too few to rely on it: {found.above} were above and {found.below} below."
    return text + (", so it is wider than it need be." if found.inside > found.most else ".")


def notes(results: Results, periods: Sequence[Period], operations: Operations) -> list[str]:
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
            "`current`, whose swaps were made once the delays were known. "
            f"{not_modelled(replay.means[results.policy])} "
            "`current` had to allow for them."
        )
    if "changes" in replay.means[results.policy]:
        found.append(dispatch_note(replay=True))
    days = [day for period in periods for day in period.days]
    found.append(cost_in_words(distinct_prices(days, operations)))
    held = all(day.rules.holds_today for day in days)
    operated = replay.rivals.get(replay.today) if held else None
    if operated and (
        same := replay.days - operated.days_better(KNOCK_ON) - operated.days_worse(KNOCK_ON)
    ):
        found.append(
            f"On {counted(same, 'day')} the knock-on equals that of `{replay.today}`. "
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
