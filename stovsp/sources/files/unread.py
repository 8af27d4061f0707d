"""Name the columns that are not read, as one under a wrong header would mean no limit."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import Enum

_REMARK = re.compile(r"(?i)\W*(name|notes?|comments?|remarks?|description|index|unnamed: \d+)?\W*")
_LISTED = 8
_OUR_WORDS = {
    **dict.fromkeys(("bus", "buses", "aircraft", "tram"), "vehicle"),
    **dict.fromkeys(("canceled", "cancellation"), "cancelled"),
    "garage": "depot",
    "turnaround": "turn",
}


class Slips(Enum):
    """How alike two names must be for one to be taken as a slip for the other."""

    SPELLING = 0.8  # a letter or two, which no two names of one standard are apart
    WORDING = 0.7  # also some words more or fewer


def meant_by(name: str, known: Sequence[str], slips: Slips) -> str | None:
    """The one of `known` for which `name` is probably a slip."""
    best = max(known, key=lambda each: _likeness(name, each), default=None)
    return best if best and _likeness(name, best) >= slips.value else None


def unread_in_words(
    unread: Sequence[str], lacking: Sequence[str], known: Sequence[str], slips_only: Slips | None
) -> Iterator[str]:
    """A warning for each likely slip for a column that is `lacking`, and one for all the rest."""
    rest = []
    for header in (header for header in unread if not _REMARK.fullmatch(header)):
        if meant := meant_by(header, lacking, slips_only or Slips.WORDING):
            yield (
                f"the column {header!r} is not read; did you mean {meant!r}? "
                f"If so, rename it or give --column '{meant}={header}'"
            )
        elif not slips_only:
            rest.append(header)
    if rest:
        nearest = [max(lacking or known, key=lambda each: _likeness(h, each)) for h in rest]
        pairs = [f"{h!r} (nearest: {name})" for h, name in zip(rest, nearest, strict=True)]
        listed = ", ".join(pairs[:_LISTED]) + ", …" * (len(pairs) > _LISTED)
        how = f". To use one, rename it or give --column '{nearest[0]}={rest[0]}'" * bool(lacking)
        yield f"{len(rest)} column(s) are not read: {listed}{how}"


def _likeness(theirs: str, ours: str) -> float:
    """From 0 to 1. A unit in brackets may be left out, and so may some words of either name."""
    words, our_words = _words(theirs), _words(ours)
    spellings = words, _words(re.sub(r"[(\[].*", "", theirs))
    ratio = max(SequenceMatcher(None, "".join(w), "".join(our_words)).ratio() for w in spellings)
    within = any({*w} <= {*our_words} for w in spellings if w)
    within |= {*our_words} <= {*words}
    return max(ratio, Slips.WORDING.value + ratio / 20) if within else ratio


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W_]+", name[:100].casefold())
    return [_OUR_WORDS.get(word, word) for word in words]
