"""How counts, intervals and tables of figures are written, on the terminal and in pages alike."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from stovsp.study.figures import FIGURES

if TYPE_CHECKING:
    from stovsp.learning.intervals import Estimate

Table = tuple[list[str], list[list[str]]]
ONLY_DELAYS = (
    "Within today's limits a model's prices play no part. Only its delays are used, and only on a "
    "day that has none of its own."
)


class KeyFigure(NamedTuple):
    """A page's figure beside `today`, which is that of whatever it is set `against`.

    A `verdict` of "better" or "worse" is coloured. The `change` is such as "−12%".
    """

    label: str
    value: str
    today: str = ""
    verdict: str = ""
    change: str = ""
    against: str = "today"


def counted(count: float, noun: str, form: str = ",") -> str:
    number = format(count, form)
    return f"{number} {noun}{'s' * (number != '1')}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def quoted(text: str) -> str:
    """For a page: names that the terminal puts in `backticks` get quotation marks."""
    return re.sub(r"`(.+?)`", r"“\1”", text)


def listed(items: Iterable[str]) -> str:
    """As "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def with_interval(value: "Estimate", form: str, unit: str = "", before: str = "") -> str:
    """As "4.0% (1.5 to 6.5)". Where there is no interval, there are no brackets."""
    mean = f"{value.mean:{form}}{unit}"
    return mean if value.low is None else f"{mean} ({before}{value.interval(form)})"


def not_modelled(figures: Iterable[str]) -> str:
    """Drivers are, where the `figures` have their duties."""
    if "duties" not in figures:
        return "Drivers, fuel and maintenance are not modelled."
    return "Drivers' figures are means over three cuts. Fuel and maintenance are not modelled."


def rules_in_words(rules: Mapping[str, Any]) -> str:
    def value(setting: Any) -> str:
        if isinstance(setting, dict) and len(setting) > 5:
            return f"set for {len(setting)} names"
        return f"{setting:g}" if isinstance(setting, float) else str(setting)

    return ", ".join(f"{name} = {value(setting)}" for name, setting in rules.items())


def versions_in_words(summary: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {number}" for name, number in summary["versions"].items())


def figures_table(
    corner: str, names: Iterable[str], plans: Iterable[tuple[str, Mapping[str, float]]]
) -> Table:
    """A row for each of `plans`, and a column for each figure. One that a plan lacks is blank."""
    names = list(names)
    return [corner, *(FIGURES[name].label for name in names)], [
        [title, *(FIGURES[name].text(means[name]) if name in means else "" for name in names)]
        for title, means in plans
    ]


def transposed(table: Table) -> Table:
    header, *rows = map(list, zip(table[0], *table[1], strict=True))
    return header, rows


def upset_by_charging(means: Mapping[str, float]) -> str:
    """Of a plan that does not keep its timetable."""
    return (
        "The plan cannot keep its timetable, so do not quote its fleet: waiting for charge adds "
        f"{means['charging_delay_minutes']:,.0f} minutes of delay a day. The rule fewest_vehicles "
        "finds the fewest vehicles with no more knock-on than today's."
    )


def charging_in_words(means: Mapping[str, float]) -> str:
    reached = f"{means['vehicles_at_reserve']:.1f} of {means['electric_vehicles']:.4g}"
    text = f"On an average day, {reached} electric vehicles reach their reserve"
    if "charging_delay_minutes" not in means:
        return f"{text}."
    delay = counted(round(means["charging_delay_minutes"]), "minute")
    return f"{text}, and waiting for charge adds {delay} of delay."


def filled(table: Table) -> Table:
    """Without the columns that no row fills."""
    header, rows = table
    kept = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return [header[i] for i in kept], [[row[i] for i in kept] for row in rows]
