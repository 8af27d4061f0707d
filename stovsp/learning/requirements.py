"""Requirements on a mean over days, such as `cost <= 1.02 * buffer`."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from stovsp.errors import InputError, nearest

_NUMBER = r"\d{1,15}(?:\.\d*)?(?:e[-+]?\d)?%?|\.\d+%?"
_NAME = r"[a-z][a-z_-]*"
_GRAMMAR = re.compile(
    rf"({_NAME})\s*(<=|>=|≤|≥)\s*"
    rf"(?:({_NUMBER})(?:\s*[*×]\s*({_NAME}))?|({_NAME})(?:\s*[*×]\s*({_NUMBER}))?)"
)


@dataclass(frozen=True)
class Requirement:
    """`measure` is at most (`sign` 1) or at least (−1) `number`, times any `rival`'s."""

    text: str
    measure: str
    sign: int
    number: float
    rival: str | None = None

    def excess(self, ours: np.ndarray, theirs: np.ndarray | float = 1.0) -> np.ndarray:
        """By how much each day misses the requirement. It holds if the mean is at most 0."""
        return self.sign * (ours - self.number * theirs)


def parse_requirement(text: str, measures: Collection[str], rivals: Collection[str]) -> Requirement:
    match = _GRAMMAR.fullmatch(text.strip().lower())
    if not match:
        raise InputError(
            f"requirement {text!r}: should be MEASURE <= LIMIT or MEASURE >= LIMIT, where the "
            "limit is a number, a policy, or a number * a policy"
        )
    measure, relation = match[1], match[2]
    number, rival = match[3] or match[6] or "1", match[4] or match[5]
    for word, known, kind in ((measure, measures, "measure"), (rival, rivals, "policy")):
        if word is not None and word not in known:
            raise InputError(f"requirement {text!r}: unknown {kind} {word!r}{nearest(word, known)}")
    value = float(number.rstrip("%")) / (100 if number.endswith("%") else 1)
    return Requirement(text.strip(), measure, 1 if relation in ("<=", "≤") else -1, value, rival)
