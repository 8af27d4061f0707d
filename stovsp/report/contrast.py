"""One plan against another, in sentences and as a table. Every command's come from here."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from stovsp.problem.resources import OF_PRACTICES, RESOURCES
from stovsp.problem.rules import MOVED
from stovsp.report.words import Table, counted, listed
from stovsp.study.figures import FIGURES, SLIGHT

if TYPE_CHECKING:
    from stovsp.learning.intervals import Estimate
    from stovsp.study.contrast import Contrast
    from stovsp.study.today import AgainstToday

_WORTH_NAMING, _LIMITS_NAMED = 1.0, 4
_PRACTICES_IN_FULL = 2


def apart(form: str, before: float, after: float) -> str:
    """`form`, with as many more digits as it takes to tell the two values apart."""
    start, digits, kind = form[:-2], int(form[-2]), form[-1]
    finer = (f"{start}{digits + more}{kind}" for more in range(6))
    return next((each for each in finer if f"{before:z{each}}" != f"{after:z{each}}"), form)


def changes(contrast: "Contrast", names: Collection[str], but: Collection[str] = ()) -> str:
    """As "blocks from 10 to 11; paid hours from 140.4 to 141.0"."""
    told = []
    for name in (name for name in names if name not in but):
        before, after = contrast.theirs.means[name], contrast.ours.means[name]
        form = apart(FIGURES[name].form, before, after)
        told.append(f"{FIGURES[name].label} from {before:{form}} to {after:{form}}")
    return "; ".join(told)


def brief_changes(contrast: "Contrast", names: Collection[str], but: Collection[str] = ()) -> str:
    """As `changes`. Many figures of practices would bury the rest, so those are only named."""
    figures = [name for name in names if name in OF_PRACTICES and name not in but]
    if len(figures) <= _PRACTICES_IN_FULL:
        return changes(contrast, names, but)
    practices = dict.fromkeys(RESOURCES[name].practice.replace("_", " ") for name in figures)
    totals = changes(contrast, names, but=(*but, *figures))
    return "; ".join(filter(None, (totals, f"the practices of {listed(practices)}")))


def worse_in_words(
    contrast: "Contrast", than: str = "", but: Collection[str] = (), brief: bool = False
) -> str:
    """`than` is such as " than today". It is empty only if nothing is worse, `but` those figures.

    What is too slight to matter is not listed.
    """
    worse = [name for name in contrast.worse if name not in but]
    if told := (brief_changes if brief else changes)(contrast, contrast.notable(worse)):
        return f"Worse{than}: {told}."
    if not worse:
        return ""
    unsure = set(contrast.notable(contrast.perhaps_worse)) - set(but)
    subject = "No other figure" if but else "No figure"
    return f"{subject} is {'clearly ' * bool(unsure)}worse{than} by as much as {SLIGHT:.1%}."


def nothing_worse(contrast: "Contrast", than: str = "", subject: str = "Nothing") -> str:
    """For a contrast in which no figure is judged worse, though a mean may be."""
    return f"{subject} is {'clearly ' * bool(contrast.notable(contrast.perhaps_worse))}worse{than}."


def price_in_words(contrast: "Contrast", than: str = " than today") -> list[str]:
    """What is worse than in the operator's schedule, and any rise in its long blocks."""
    worse, long = worse_in_words(contrast, than), long_blocks_in_words(contrast)
    spent = ["With no allowance, --like-today keeps today's practices."] * any(
        n in OF_PRACTICES for n in contrast.worse
    )
    spent += filter(None, [noise_in_words(contrast.noise)])
    subject = "No total" if long else "Nothing"
    return [worse or nothing_worse(contrast, than, subject), *long, *spent]


def long_blocks_in_words(contrast: "Contrast") -> list[str]:
    """A sentence, if more blocks are long than in the operator's schedule."""
    long = contrast.long_blocks
    if not long or round(long["plan"], 1) <= round(long["today"], 1):
        return []
    hours, today, plan = (f"{round(long[k], 1):g}" for k in ("hours", "today", "plan"))
    return [
        f"Blocks of over {hours} hours rise from {today} to {plan}, "
        f"which --long-block-hours {hours} prevents."
    ]


def noise_in_words(noise: Mapping[str, float]) -> str:
    if not noise:
        return ""
    return (
        f"Cuts of today's blocks differ by up to {noise['duties']:,.1f} duties and "
        f"{noise['duty_pay_hours']:,.1f} hours of pay, so a change within that noise is not judged."
    )


def worth_in_words(worth: Mapping[str, float]) -> str:
    """The limits that hold back most. `worth` has the minutes that one more of each would save."""
    dearest = sorted(
        (name for name in worth if worth[name] >= _WORTH_NAMING), key=worth.__getitem__
    )
    told = [f"{name} {worth[name]:,.0f}" for name in dearest[::-1][:_LIMITS_NAMED]]
    opening = "Roughly, one more of each of these would save so many minutes of delay a day"
    return f"{opening}: {', '.join(told)}. --allow moves a limit." if told else ""


def moved_in_words(figures: Mapping[str, float]) -> str:
    """What riders pay for a saving. It is empty where nothing moves."""
    if not figures.get("tasks_moved"):
        return ""
    tasks, minutes, headway = (figures[name] for name in MOVED)
    text = f"It moves {counted(tasks, 'task', ',.0f')} by {counted(minutes, 'minute', ',.0f')}"
    worst = f", and changes a headway by {counted(headway, 'minute', ',.0f')} at worst"
    return f"{text} in all{worst * (headway > 0)}."


def contrast_in_words(contrast: "AgainstToday") -> list[str]:
    """What got better, what got worse, and how much of today's schedule it takes."""
    # A practice that gains in passing is in the table, and would only bury the saving here.
    gains = [name for name in contrast.better if name not in OF_PRACTICES]
    better = changes(contrast, contrast.notable(gains) or gains)
    moved = moved_in_words(contrast.moved)
    if not (contrast.changed or better or contrast.worse or contrast.runs_flat or moved):
        return ["The plan is today's schedule."]
    return [
        f"Better than today: {better}." if better else "Nothing is better than today.",
        *_with_routes(contrast, price_in_words(contrast, than="")),
        f"It changes {contrast.changed:,} of today's {contrast.connections:,} connections.",
        *[moved] * bool(moved),
        *["Today's blocks could not be run on these batteries."] * contrast.runs_flat,
    ]


def _with_routes(contrast: "AgainstToday", price: list[str]) -> list[str]:
    later = any(route.verdict == "worse" for route in contrast.routes)
    if later and price[0] == nothing_worse(contrast):
        return [nothing_worse(contrast, subject="No total and no practice"), *price[1:]]
    return price


def contrast_table(
    contrast: "Contrast", theirs: str = "today", more: Collection[str] = ()
) -> Table:
    """The figures that are judged, and any `more`. A practice is listed only if it differs."""
    verdicts = dict.fromkeys(contrast.better, "better") | dict.fromkeys(contrast.worse, "worse")
    rows = []
    shown = [name for name in contrast.judged if name in verdicts or name not in OF_PRACTICES]
    for name in dict.fromkeys([*shown, *more]):
        before, after = contrast.theirs.means[name], contrast.ours.means[name]
        form, difference = FIGURES[name].form, contrast.difference(name)
        if name in verdicts:
            form = apart(apart(form, before, after), 0, after - before)
        cells = f"{before:{form}}", f"{after:{form}}", f"{after - before:+z{form}}"
        interval = "" if difference.low is None else difference.interval("+" + form)
        rows.append([FIGURES[name].label, *cells, interval, verdicts.get(name, "")])
    return ["", theirs, "plan", "difference", "95% interval", ""], rows


def negligible(saved: "Estimate") -> bool:
    """It would be written as 0.0, and even its interval reaches no whole minute."""
    return abs(saved.mean) < 0.05 and abs(saved.high or 0) < 0.5


def saves(saved: "Estimate") -> str:
    """For a table, whose text says what the minutes are of."""
    if negligible(saved):
        return "No change"
    amount, doubt = _amount(saved, _minutes_form(saved))
    return f"{'Saves' if saved.mean >= 0 else 'Adds'} {amount} minutes ({doubt})"


def would_save(saved: "Estimate") -> str:
    if negligible(saved):
        return "would make no difference to knock-on delay"
    amount, doubt = _amount(saved, _minutes_form(saved), named=True)
    way = "save" if saved.mean >= 0 else "add"
    return f"would {way} {amount} minutes of knock-on delay a day ({doubt})"


def with_fleet(contrast: "Contrast") -> str:
    """As "with 54 vehicles against 48". A saving means little without it."""
    ours, theirs = (side.means["vehicles"] for side in (contrast.ours, contrast.theirs))
    fleet = counted(ours, "vehicle", ",.4g")
    if f"{ours:.4g}" == f"{theirs:.4g}":
        return f"with the same {fleet}"
    if contrast.slight("vehicles"):
        return f"with about the same {counted(ours, 'vehicle', ',.0f')}"
    return f"with {fleet} against {theirs:,.4g}"


def less_or_more(contrast: "Contrast", name: str) -> str:
    """As "4.0% less (95% interval 1.5 to 6.5%)". Against a figure of 0, it is the amount."""
    percent = contrast.percent(name)
    change = percent or contrast.difference(name)
    if not change.mean:
        return "the same" + " (no interval, as too few days differ)" * (change.low is None)
    form = "z,.1f" if abs(change.mean) >= 1 else "z.2f"
    amount, doubt = _amount(change, form, "%" if percent else "", named=True)
    return f"{amount} {'less' if change.mean < 0 else 'more'} ({doubt})"


def _minutes_form(saved: "Estimate") -> str:
    return "z,.0f" if abs(saved.mean) >= 20 else "z.1f"


def _amount(change: "Estimate", form: str, unit: str = "", named: bool = False) -> tuple[str, str]:
    """A change's size and how sure that is, for a sentence that says which way it goes."""
    size = change.scaled(-1 if change.mean < 0 else 1)
    doubt = "no interval" + ", as too few days differ" * named
    if size.low is not None:
        doubt = "95% interval " * named + size.interval(form) + unit
        doubt += ", too wide to be sure" * (not size.sign)
    return f"{size.mean:{form}}{unit}", doubt
