"""The row of figures on a page's first screen, from one plan set against another."""

from collections.abc import Sequence

from stovsp.learning.intervals import Estimate
from stovsp.report.contrast import apart, brief_changes, worse_in_words
from stovsp.report.page import MOST_KEY_FIGURES
from stovsp.report.words import KeyFigure
from stovsp.study.contrast import Contrast, worsening
from stovsp.study.figures import COST, FIGURES, KNOCK_ON

MAIN = (KNOCK_ON, "on_time_share", "vehicles", "paid_hours")


def key_figures(
    contrast: Contrast, names: Sequence[str] = MAIN, against: str = "today"
) -> list[KeyFigure]:
    """Those of `names` that both plans have, and then what else is worse, while there is room."""
    return [key_figure(contrast, name, against) for name in _shown(contrast, names)]


def also_worse(
    contrast: Contrast, names: Sequence[str] = MAIN, room: int = MOST_KEY_FIGURES
) -> str:
    """What is worse, and has no place among the key figures. It goes in a note under them."""
    shown = _shown(contrast, names, room)
    if listed := brief_changes(contrast, _worse(contrast), but=shown):
        return f"Also worse: {listed}."
    return "" if _worse(contrast) else worse_in_words(contrast)


def key_figure(contrast: Contrast, name: str, against: str = "today") -> KeyFigure:
    figure, before, after = FIGURES[name], contrast.theirs.means[name], contrast.ours.means[name]
    verdict, form, change = _verdict(contrast, name), figure.form, ""
    if name.endswith("minutes") and min(before, after) >= 20:
        form = ",.0f"
    if verdict in ("better", "worse"):
        form = apart(form, before, after)
        change = change_text(
            form, before, after, as_share=name.endswith(("minutes", "hours", COST))
        )
    return KeyFigure(figure.label, f"{after:{form}}", f"{before:{form}}", verdict, change, against)


def _shown(contrast: Contrast, names: Sequence[str], room: int = MOST_KEY_FIGURES) -> list[str]:
    both = [name for name in names if name in contrast.ours.means and name in contrast.theirs.means]
    return list(dict.fromkeys([*both, *_worse(contrast)]))[: max(room, len(both))]


def _worse(contrast: Contrast) -> list[str]:
    """Where each vehicle runs one block, the blocks only say the fleet again."""
    sides = contrast.ours.means, contrast.theirs.means
    repeats = all(means.get("blocks") == means.get("vehicles") for means in sides)
    return [name for name in contrast.notable(contrast.worse) if not (repeats and name == "blocks")]


def _verdict(contrast: Contrast, name: str) -> str:
    change = contrast.ours.means[name] - contrast.theirs.means[name]
    if contrast.slight(name):
        return "the same" if abs(change) < 1e-9 else "about the same"
    if name in contrast.judged:
        way = (name in contrast.worse) - (name in contrast.better)
    else:
        way = worsening(name, contrast.difference(name))
    return verdict_of(way, worsening(name, Estimate(change)))


def verdict_of(clear: float, seen: float) -> str:
    """Each is above 0 for a change for the worse: one that is `clear` of chance, or only `seen`."""
    if not (clear or seen):
        return "the same"
    return "perhaps " * (not clear) + ("worse" if (clear or seen) > 0 else "better")


def change_text(form: str, before: float, after: float, as_share: bool = False) -> str:
    if form.endswith("%"):
        text = f"{100 * (after - before):+.{form[-2]}f} points"
    elif as_share and before and abs(share := after / before - 1) >= 0.001:
        whole = abs(share) >= 0.1 and share > -0.99  # what is left must not round to nothing
        text = f"{share:+,.0%}" if whole else f"{share:+.1%}"
    else:
        text = f"{after - before:+{form}}"
    return text.replace("-", "−")
