"""The duties that can be made of some stretches of work, and the cheapest of them at any duals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, product

import numpy as np

from stovsp.drivers.check import ROUNDING, Duty, driving_spells, meals_among, spells_without_meal
from stovsp.drivers.labelling import (
    ARC,
    NODE,
    RESET,
    Margins,
    Network,
    Terms,
    label_duties,
    make_space,
)
from stovsp.drivers.pieces import Pieces
from stovsp.drivers.work_rules import WorkRules

Run = tuple[int, ...]  # pieces that one driver does in turn
Column = tuple[int, ...]  # a duty, as the numbers of its stretches
# From two arrays of pieces, the extra cost of one driver's doing each pair in turn.
PairCost = Callable[[np.ndarray, np.ndarray], np.ndarray]

_MOST_LABELS = 1_500_000  # of 104 bytes each


@dataclass(frozen=True, eq=False)
class Problem:
    """Pieces to be joined into duties at the least cost, with any `pair_cost` and `margins`."""

    pieces: Pieces
    rules: WorkRules
    pair_cost: PairCost | None = None
    margins: Margins | None = None

    def cost(self, duty: Duty) -> float:
        """Of a legal duty, as the labelling counts it."""
        cost = duty.cost
        if self.pair_cost and duty.gaps:
            own = np.array(duty.pieces)
            cost += float(self.pair_cost(own[:-1], own[1:]).sum())
        return cost + (self._near_limits(duty, self.margins) if self.margins else 0)

    def _near_limits(self, duty: Duty, margins: Margins) -> float:
        rules, terms = self.rules, self.terms
        first, last = duty.pieces[0], duty.pieces[-1]
        *earlier, unfed = spells_without_meal(rules, duty.start, duty.end, duty.gaps)
        at_sign_off = min(
            terms.max_spread - duty.spread,
            duty.most_work - duty.work,
            terms.max_without_meal - unfed,
        )
        spares = [
            (margins.late_end[last], at_sign_off),
            (margins.overtime[last], terms.overtime_after - duty.work),
            (margins.driving, terms.max_driving - duty.driving),
        ]
        for meal, minutes in zip(meals_among(rules, duty.gaps), earlier, strict=True):
            spares.append((margins.late_end[meal.before], terms.max_without_meal - minutes))
        for minutes in driving_spells(self.pieces, rules, first, duty.gaps):
            spares.append((margins.spell, terms.max_driving_without_break - minutes))
        return sum(
            float(costs[int(np.clip(spare + ROUNDING, 0, len(costs) - 1))])
            for costs, spare in spares
        )

    @cached_property
    def terms(self) -> Terms:
        rules, pieces = self.rules, self.pieces
        values = {name: rules.limit(name) for name in Terms._fields if name != "longest"}
        values["max_unpaid_centred"] = unpaid = float(rules.max_unpaid_centred or rules.max_unpaid)
        whole_day = pieces.end.max() - pieces.start.min() + pieces.sign_on.max() + 1
        longest = min(values["max_spread"], values["max_work"] + unpaid, whole_day)
        return Terms(**values, longest=float(longest))

    @cached_property
    def break_states(self) -> tuple[np.ndarray, np.ndarray]:
        """The lengths at which a gap enters the next class, and `Network.next_breaks`.

        A state is the number of breaks that each pattern has had so far.
        """
        patterns = self.rules.break_patterns
        lengths = sorted({minutes for _, minutes in patterns})
        counts = product(*(range(count) for count, _ in patterns))
        states = {state: number for number, state in enumerate(counts)}

        def after(state: tuple[int, ...], gap: float) -> int:
            pairs = zip(state, patterns, strict=True)
            return states.get(tuple(had + (gap >= least) for had, (_, least) in pairs), RESET)

        table = [[after(state, gap) for gap in (-1, *lengths)] for state in states]
        return np.array(lengths) - ROUNDING, np.array(table, np.int16)

    def arcs(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these pairs of pieces one driver can do in turn, and the ARC of each of them."""
        pieces, rules = self.pieces, self.rules
        changes, ride, needed, busy = pieces.between(before, after)
        gap = pieces.start[after] - pieces.end[before]
        gap = np.where(pieces.following[before] == after, np.maximum(gap, 0), gap)
        in_time = (gap >= needed - ROUNDING) & (before < after)
        in_reach = pieces.end[after] - pieces.start[before] <= self.terms.max_spread + ROUNDING
        possible = np.flatnonzero(in_time & in_reach)
        before, after, changes, gap, ride, busy = (
            each[possible] for each in (before, after, changes, gap, ride, busy)
        )
        free, may_leave = gap - busy, ~pieces.tied[before]
        splits = may_leave & (free >= rules.limit("split_from") - ROUNDING)
        rests = (may_leave | rules.rest_anywhere) & (free >= rules.shortest_rest - ROUNDING)
        arcs = np.zeros(len(possible), ARC)
        arcs["since"], arcs["changes"] = pieces.end[before], changes
        arcs["rest"], arcs["split"] = free * (rests & ~splits), free * splits
        arcs["gap_class"] = np.searchsorted(self.break_states[0], gap + pieces.attend[before])
        arcs["price"] = (
            rules.ride_cost * ride + rules.vehicle_change_cost * changes + rules.split_cost * splits
        )
        if self.pair_cost:
            arcs["price"] += self.pair_cost(before, after)
        return possible, arcs


class Pricer:
    """Each of `stretches` stays whole, with one driver. Duals are given by stretch."""

    def __init__(self, problem: Problem, stretches: Sequence[Run]) -> None:
        self.terms = problem.terms
        own = np.sort(list(chain(*stretches)))
        self.first = np.searchsorted(own, [stretch[0] for stretch in stretches])
        self.stretch = np.full(len(own), -1)  # that begins at each node
        self.stretch[self.first] = np.arange(len(stretches))
        self.network = _network(problem, own, stretches)
        self.space = make_space(len(own), 0)

    def cheapest(self, duals: np.ndarray, most: int, fineness: int = 1) -> dict[Column, float]:
        """Some duties of negative reduced cost, with it. A stretch of dual -inf is in none."""
        kinds = np.zeros((10 * fineness, 2 + fineness, 2), np.int64)
        labels = self._label(duals, -1e-4, kinds, len(self.stretch) * kinds.size + 1)
        assert labels is not None
        found = np.flatnonzero(labels["reduced"] < -1e-4)
        found = found[np.argsort(labels["reduced"][found], kind="stable")]
        # The best of all are much alike, so take the best with each beginning and each end.
        ranks = [np.unique(labels[end][found], return_index=True)[1] for end in ("first", "node")]
        return self._columns(labels, found[np.union1d(*ranks)[:most]])

    def every(self, duals: np.ndarray, below: float, most: int) -> dict[Column, float] | None:
        """The `most` cheapest of all duties under `below`. None if they are too many to search."""
        labels = self._label(duals, below, np.zeros((0, 0, 0), np.int64), _MOST_LABELS)
        if labels is None:
            return None
        found = np.flatnonzero(labels["reduced"] < below)
        found = found[np.argsort(labels["reduced"][found], kind="stable")]
        return self._columns(labels, found[:most])

    def _label(
        self, duals: np.ndarray, below: float, kinds: np.ndarray, most: int
    ) -> np.ndarray | None:
        of_nodes = np.zeros(len(self.stretch))
        of_nodes[self.first] = duals
        if len(self.space[0]) != most:
            self.space = make_space(len(of_nodes), most)
        space = self.space
        count = label_duties(self.network, self.terms, of_nodes, float(below), kinds, space)
        labels = space[0]
        labels[0]["reduced"] = np.inf
        return labels[:count] if count > 0 else None

    def _columns(self, labels: np.ndarray, ends: np.ndarray) -> dict[Column, float]:
        at, steps = ends, []
        parent, node = labels["parent"], labels["node"]
        while at.any():
            steps.append(np.where(at > 0, self.stretch[node[at]], -1))
            at = parent[at]
        paths = np.transpose(steps[::-1]).tolist()
        columns = (tuple(stretch for stretch in path if stretch >= 0) for path in paths)
        return dict(zip(columns, labels["reduced"][ends].tolist(), strict=True))


def _network(problem: Problem, own: np.ndarray, stretches: Sequence[Run]) -> Network:
    """A node for each of the pieces `own`, with the arcs into each in turn."""
    pieces = problem.pieces
    firsts, lasts = (np.array([stretch[end] for stretch in stretches]) for end in (0, -1))
    inside = np.array([pair for each in stretches for pair in pairwise(each)], int).reshape(-1, 2)
    before = np.append(inside[:, 0], np.repeat(lasts, len(firsts)))
    after = np.append(inside[:, 1], np.tile(firsts, len(lasts)))
    possible, arcs = problem.arcs(before, after)
    arcs["tail"] = np.searchsorted(own, before[possible])
    signing_on = np.zeros(len(firsts), ARC)
    signing_on["tail"], signing_on["price"] = -1, problem.rules.duty_cost
    heads = np.append(firsts, after[possible])
    order = np.argsort(heads, kind="stable")
    nodes = np.zeros(len(own), NODE)
    for name in ("end", "driving", "origin", "destination"):
        nodes[name] = getattr(pieces, name)[own]
    nodes["sign_on"] = pieces.start[own] - pieces.sign_on[pieces.origin[own]]
    nodes["piece"] = own
    nodes["may_end"] = np.isin(own, lasts)
    nodes["arcs"] = np.searchsorted(heads[order], own, side="right")
    arcs = np.concatenate([signing_on, arcs], dtype=ARC)[order]
    free = np.zeros((len(pieces), 1))
    margins = problem.margins or Margins(free, free, free[0], free[0])
    return Network(nodes, arcs, problem.break_states[1], pieces.travel, pieces.sign_off, margins)
