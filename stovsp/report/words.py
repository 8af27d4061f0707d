"""How figures are named and written, on the terminal and in pages alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stovsp.study.comparison import Section

Table = tuple[list[str], list[list[str]]]

FIGURES = {
    "cost": ("cost", ",.1f"),
    "lower_bound": ("lower bound on cost", ",.1f"),
    "gap": ("gap to that bound", ".3%"),
    "cost_per_task": ("cost per task", ",.2f"),
    "vehicles": ("vehicles", ",.4g"),
    "delay_minutes": ("delay minutes", ",.1f"),
    "knock_on_minutes": ("knock-on minutes", ",.1f"),
    "on_time_share": ("on time", ".1%"),
    "deadhead_minutes": ("empty minutes", ",.0f"),
    "spare_calls": ("calls of a spare", ",.2f"),
    "swaps": ("swaps", ",.2f"),
    "breakdowns": ("breakdowns", ",.2f"),
    "cancellations": ("cancellations", ",.2f"),
    "block_hours": ("block hours", ",.1f"),
    "longest_block_hours": ("longest block, hours", ",.1f"),
    "route_changes": ("route changes", ",.0f"),
}
_IN_COMPARISONS = (
    "cost_per_task",
    "vehicles",
    "delay_minutes",
    "knock_on_minutes",
    "on_time_share",
)
_IF_ANY = (
    "deadhead_minutes",
    "route_changes",
    "spare_calls",
    "swaps",
    "breakdowns",
    "cancellations",
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rules_in_words(rules: Mapping[str, Any]) -> str:
    def value(setting: Any) -> str:
        if isinstance(setting, dict) and len(setting) > 5:
            return f"set for {len(setting)} names"
        return f"{setting:g}" if isinstance(setting, float) else str(setting)

    return ", ".join(f"{name} = {value(setting)}" for name, setting in rules.items())


def means_table(section: "Section") -> Table:
    every = section.means.values()
    names = [
        *_IN_COMPARISONS,
        *(name for name in _IF_ANY if any(means.get(name) for means in every)),
    ]
    if "route_changes" in names:  # a bus operation, where these drive the cost of drivers
        names += ["block_hours", "longest_block_hours"]
    return ["policy", *(FIGURES[name][0] for name in names)], [
        [policy, *(f"{means[name]:{FIGURES[name][1]}}" for name in names)]
        for policy, means in section.means.items()
    ]


def differences_table(section: "Section", figure: str) -> Table:
    label, form = FIGURES[figure]
    first = next(iter(section.means), "")
    return [f"{first} against", label, "95% interval", "share", "verdict"], [
        [
            d.rival,
            f"{d.difference.mean:+{form}}",
            d.difference.interval("+" + form),
            f"{d.percent.mean:+.2f}%",
            d.verdict,
        ]
        for d in section.differences
        if d.figure == figure
    ]
