"""Named arc features: a link's signal, perhaps times a fact about one of its tasks.

`tight*head.reach` is the signal `tight` times the second task's `reach`. The arcs that begin and
finish a vehicle's day have the signals `first` and `last`, both 1. A context term is written
`context.weather=rain`, or `context.load` for a number.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stovsp.compiled import compiled
from stovsp.delays.context import as_numbers, as_text
from stovsp.errors import InputError, nearest
from stovsp.policy.baselines import known_plus
from stovsp.policy.signals import LINK_SIGNALS, TASK_SIGNALS, Signals
from stovsp.problem.day import Day, context_column
from stovsp.problem.graph import Links
from stovsp.solvers.flow.search import Prices

FEATURES = (
    *LINK_SIGNALS,
    *(
        f"{signal}*{fact}"
        for signal in ("made_late", "long_tail")
        for fact in ("head.reach", "head.busy", "head.day_left", "tail.inherited", "head.density")
    ),
    "tight_somewhat*tail.spread",
    "tight_somewhat*head.reach",
    "tight_somewhat*tail.inherited",
    "first",
    "first*head.density",
    "first*head.reach",
    "last*tail.inherited",
)
_SIGNALS = (*LINK_SIGNALS, "first", "last")
_MOST_LEVELS = 12
_FLOORS = 16  # on a link's price, one for each further unit of idle time


@dataclass(frozen=True)
class Term:
    signal: str
    side: str = "tail"
    fact: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnedPrices(Prices):
    """With the `signals` that they were made of."""

    signals: Signals


def parse_feature(name: str) -> Term:
    signal, _, rest = name.partition("*")
    side, _, fact = rest.partition(".")
    known_fact = fact in TASK_SIGNALS or fact.startswith("context.")
    if signal not in _SIGNALS or (rest and not (side in ("tail", "head") and known_fact)):
        raise InputError(f"unknown feature {name!r}{nearest(name, FEATURES)}")
    return Term(signal, side or "tail", fact)


def describe(name: str) -> str:
    """A feature in words, or nothing for a name that is none."""
    signal, _, rest = name.partition("*")
    side, _, fact = rest.partition(".")
    words = LINK_SIGNALS | {
        "first": "beginning a vehicle's day",
        "last": "finishing a vehicle's day",
    }
    whose = "the first task" if side == "tail" else "the second task"
    whose = whose if signal in LINK_SIGNALS else "that task"
    return words.get(signal, "") + (
        f"; times, for {whose}, {TASK_SIGNALS.get(fact, fact)}" if rest else ""
    )


def context_features(days: Sequence[Day], names: Sequence[str]) -> list[str]:
    """Features for each named context: one set for a number, and one for each rarer category."""
    features = []
    for name in names:
        values = np.concatenate([context_column(day, name) for day in days])
        facts = [f"context.{name}"]
        if as_numbers(values) is None:
            levels, counts = np.unique(as_text(values), return_counts=True)
            common = levels[np.argsort(-counts, kind="stable")]
            facts = [f"context.{name}={level}" for level in common[1:_MOST_LEVELS]]
        by_task = any(len(set(context_column(day, name))) > 1 for day in days)
        for fact in facts:
            features += [f"passed_on_if_late*tail.{fact}", f"tight_slightly*tail.{fact}"]
            features += [f"tight_somewhat*head.{fact}"] if by_task else []
    return features


def _fact(day: Day, signals: Signals, fact: str) -> np.ndarray:
    if not fact.startswith("context."):
        return signals.task[fact] if fact else np.ones(len(day.tasks))
    name, is_category, level = fact.removeprefix("context.").partition("=")
    values = context_column(day, name)
    if is_category:
        return (as_text(values) == level).astype(float)
    numbers = as_numbers(values)
    if numbers is None:
        raise InputError(f"{day.name}: the context {name!r} was a number in training, but not here")
    return numbers


def feature_matrix(day: Day, signals: Signals, names: Sequence[str], links: Links) -> np.ndarray:
    """Arcs × features, the arcs being first tasks, last tasks and then `links`."""
    n, of_links = len(day.tasks), signals.of_links(links)
    matrix = np.zeros((2 * n + len(links), len(names)), np.float32, order="F")
    for column, term in zip(matrix.T, map(parse_feature, names), strict=True):
        fact = _fact(day, signals, term.fact)
        if term.signal == "first":
            column[:n] = fact
        elif term.signal == "last":
            column[n : 2 * n] = fact
        else:
            task = links.tail if term.side == "tail" else links.head
            column[2 * n :] = of_links[:, _SIGNALS.index(term.signal)] * fact[task]
    return matrix


def learned_prices(
    day: Day, signals: Signals, names: Sequence[str], weights: np.ndarray, seed: int = 0
) -> LearnedPrices:
    """Known cost + delay_cost · weights · features, without ever building the feature matrix."""
    rates = {side: np.zeros((len(day.tasks), len(_SIGNALS))) for side in ("tail", "head")}
    for term, weight in zip(map(parse_feature, names), weights, strict=True):
        rate = day.rules.delay_cost * weight * _fact(day, signals, term.fact)
        rates[term.side][:, _SIGNALS.index(term.signal)] += rate
    by_tail, by_head = rates["tail"], rates["head"]
    known = known_plus(
        day.graph,
        lambda links: _weigh(signals.of_links(links), links.tail, links.head, by_tail, by_head),
        seed,
    )
    first, last = (by_tail + by_head)[:, -2:].T
    far, lowest = signals.unit, np.minimum(by_tail + by_head.min(axis=0), 0)[:, :-2]
    floor = (lowest[:, None] * signals.ceilings(far * np.arange(1, _FLOORS + 1))).sum(axis=2)
    return LearnedPrices(
        known.first + first, known.last + last, known.link, far, floor, signals=signals
    )


@compiled(fastmath=True)
def _weigh(
    signals: np.ndarray,
    tail: np.ndarray,
    head: np.ndarray,
    by_tail: np.ndarray,
    by_head: np.ndarray,
) -> np.ndarray:
    price = np.zeros(len(tail))
    for i in range(len(tail)):
        u, v, total = tail[i], head[i], 0.0
        for j in range(signals.shape[1]):
            total += signals[i, j] * (by_tail[u, j] + by_head[v, j])
        price[i] = total
    return price
