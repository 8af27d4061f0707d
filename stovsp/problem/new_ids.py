"""Ids for new blocks, in the style of those that the operator has."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

# The last number is the one that counts up. A "~2" marks a part of a block, and is not its style.
_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)", re.DOTALL)
_PART = re.compile(r"(~[0-9]+)+$")


class Style(NamedTuple):
    """That of "WK-007a" is "WK-", 3 and "a"."""

    prefix: str
    width: int
    suffix: str

    def id_of(self, number: int) -> str:
        return f"{self.prefix}{number:0{self.width}}{self.suffix}"


def _parsed(name: str) -> tuple[Style, int] | None:
    match = _NUMBERED.fullmatch(_PART.sub("", name))
    return (Style(match[1], len(match[2]), match[3]), int(match[2])) if match else None


def commonest_style(ids: Iterable[str]) -> Style | None:
    """The earliest if tied, and None if no id has a number."""
    styles = Counter(found[0] for found in map(_parsed, ids) if found)
    return max(styles, key=styles.__getitem__, default=None)


def new_ids(styles: Sequence[Style], taken: Iterable[str]) -> list[str]:
    """An id in each of `styles`, which goes on from the highest that is `taken` in that style.

    Where that would need another digit, the gaps among the taken numbers are filled first.
    """
    numbers: dict[Style, set[int]] = {}
    for style, number in filter(None, map(_parsed, taken)):
        numbers.setdefault(style, set()).add(number)
    used = {style.id_of(number) for style, own in numbers.items() for number in own}
    candidates = {style: _candidates(style, numbers.get(style, {0})) for style in set(styles)}
    found = []
    for style in styles:
        found.append(next(name for name in candidates[style] if name not in used))
        used.add(found[-1])
    return found


def _candidates(style: Style, taken: set[int]) -> Iterator[str]:
    return map(style.id_of, chain(range(max(taken) + 1, 10**style.width), count(min(taken))))
