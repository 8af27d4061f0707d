"""Where a plan's saving lies and who pays for it, by route: in sentences and as a table."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stovsp.report.words import Table, capital, counted, filled
from stovsp.study.figures import KNOCK_ON
from stovsp.study.routes import LATENESS, RouteContrast

if TYPE_CHECKING:
    from stovsp.study.today import AgainstToday

_NAMED = 3  # of the routes that get later


def routes_in_words(contrast: "AgainstToday") -> list[str]:
    """It is empty where there is only one route, or where no route's delay changes."""
    routes, saves = contrast.routes, KNOCK_ON in contrast.better
    later = [each for each in routes if each.verdict == "worse"]
    if len(routes) < 2 or not (saves or later):
        return []
    labels = _labels(routes)
    sentences = [_saving(routes[0], labels, contrast.saved.mean)] if saves else []
    return [*sentences, _later(later, labels)]


def routes_table(routes: Sequence[RouteContrast]) -> Table:
    header = ["route", "trips", "knock-on today", "in the plan", "lateness today", "in the plan"]
    header += ["difference", "95% interval", ""]
    labels, rows = _labels(routes), []
    for each in routes:
        change = each.difference(LATENESS)
        minutes = [
            f"{side.means[name]:,.1f}"
            for name in (KNOCK_ON, LATENESS)
            for side in (each.theirs, each.ours)
        ]
        interval = "" if change.low is None else change.interval("+z,.1f")
        size = [labels[each.route] or "none", f"{each.tasks:,}"]
        rows.append([*size, *minutes, f"{change.mean:+z,.1f}", interval, each.verdict])
    return filled((header, rows))


def _labels(routes: Sequence[RouteContrast]) -> dict[str, str]:
    """A bus and a tram may share a name, and then each has its id too."""
    uses = Counter(each.name for each in routes)
    return {
        each.route: each.name if uses[each.name] == 1 else f"{each.name} [{each.route}]"
        for each in routes
    }


def _named(route: RouteContrast, labels: dict[str, str]) -> str:
    return f"route {labels[route.route]}" if route.route else "the work with no route"


def _saving(best: RouteContrast, labels: dict[str, str], saved: float) -> str:
    share, where = best.saved.mean / saved, _named(best, labels)
    today, plan = best.theirs.means[KNOCK_ON], best.ours.means[KNOCK_ON]
    falls = f"knock-on falls from {today:,.1f} to {plan:,.1f} minutes a day"
    if round(share, 2) > 1:
        return f"{capital(where)} saves more than the whole plan does: its {falls}."
    if round(share, 2) == 1:
        return f"All of the saving is on {where}, where {falls}."
    part = "Most" if share > 0.5 else "The largest part"
    return f"{part} of the saving, {share:.0%}, is on {where}, where {falls}."


def _later(routes: Sequence[RouteContrast], labels: dict[str, str]) -> str:
    if not routes:
        return "No route gets later by more than chance explains."
    worst = sorted(routes, key=lambda each: -each.difference(LATENESS).mean)
    listed = []
    for each in worst[:_NAMED]:
        percent = each.percent(LATENESS)
        share = f" ({percent.mean:.{0 if percent.mean >= 1 else 1}f}%)" if percent else ""
        minutes = counted(each.difference(LATENESS).mean, "minute", ",.1f")
        listed.append(f"{_named(each, labels)} by {minutes} a day{share}")
    if rest := worst[_NAMED:]:
        listed.append(f"{counted(len(rest), 'other route')} by fewer minutes")
    return f"Later than today: {'; '.join(listed)}."
