"""Column generation's pricing for duties: compiled labelling over pieces of work in time order.

A label is the beginning of a duty. Which rest is unpaid depends on when the duty ends, so no label
is sure to beat another. A quick search therefore keeps the cheapest label of each kind at a piece.
An exhaustive one keeps them all, but for those that cannot end cheaply enough.
"""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import compiled, inlined

NODE = np.dtype(
    [
        ("sign_on", "f8"),  # when a duty that begins here does
        ("end", "f8"),
        ("driving", "f8"),
        ("piece", "i4"),
        ("origin", "i4"),
        ("destination", "i4"),
        ("arcs", "i4"),  # how many arcs lead to this node or an earlier one
        ("may_end", "?"),
    ],
    align=True,
)
ARC = np.dtype(
    [
        ("price", "f8"),  # all that does not depend on the rest of the duty
        ("since", "f8"),  # when the gap begins
        ("rest", "f8"),
        ("split", "f8"),
        ("tail", "i4"),  # -1 to sign on
        ("gap_class", "i2"),  # a column of `Network.next_breaks`
        ("changes", "i2"),
    ],
    align=True,
)
LABEL = np.dtype(
    [
        *((name, "f8") for name in ("estimate", "price", "sign_on", "driving", "unbroken")),
        *((name, "f8") for name in ("split", "rest", "unpaid", "last_meal", "reduced")),
        *((name, "i4") for name in ("parent", "arc", "node", "first")),
        *((name, "i2") for name in ("breaks", "changes", "splits")),
        *((name, "?") for name in ("had_meal", "rested_early")),
    ],
    align=True,
)
RESET = -1  # in `next_breaks`: a pattern is complete
_EPS = 1e-6
_STEPS = 48  # of work that is left, in the bounds on what a label can still gain


class Terms(NamedTuple):
    """The work rules of these names, with infinity for those that are not set."""

    max_spread: float
    max_work: float
    max_driving: float
    max_vehicle_changes: float
    max_driving_without_break: float
    meal_rest: float
    first_rest_within: float
    rested_from: float
    more_rest_over: float
    more_rest: float
    max_without_meal: float
    max_unpaid: float
    unpaid_margin: float
    shortest_unpaid: float
    max_unpaid_centred: float  # or else `max_unpaid`
    centred_margin: float
    max_splits: float
    end_where_started: float
    guaranteed_pay: float
    overtime_after: float
    overtime_premium: float
    pay_cost: float
    spread_cost: float
    ride_cost: float
    longest: float  # no duty's spread less its splits is longer, and this is finite


class Margins(NamedTuple):
    """What it costs to come near a limit, by the whole minutes to spare. The last holds for more.

    `late_end` is for a limit that a piece passes if it ends late, and `overtime` for the start of
    overtime. Each has a row for each piece. The others are for the driving between two breaks, and
    in a whole duty. No cost is negative, and none rises with the minutes to spare.
    """

    late_end: np.ndarray
    overtime: np.ndarray
    spell: np.ndarray
    driving: np.ndarray


class Network(NamedTuple):
    """`next_breaks[state, gap class]` is the state of the patterns of breaks after a gap."""

    nodes: np.ndarray
    arcs: np.ndarray
    next_breaks: np.ndarray
    travel: np.ndarray
    sign_off: np.ndarray
    margins: Margins


@compiled(_nrt=False, nogil=True)
def label_duties(
    network: Network,
    terms: Terms,
    dual: np.ndarray,
    below: float,
    kinds: np.ndarray,
    space: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Fill the labels. Each that ends a legal duty of reduced cost under `below` has it `reduced`.

    The shape of `kinds` says how finely labels are told apart: by work, by the need for a break,
    and by having had a meal. If it is empty, all are kept. Returns their number, or -1 if the
    space ran out.
    """
    nodes, arcs, next_breaks = network.nodes, network.arcs, network.next_breaks
    late_end, spell = network.margins.late_end, network.margins.spell
    labels, first_label, to_go = space
    step = terms.longest / (_STEPS - 1)
    _bound_completions(network, terms, dual, to_go)
    by_work, by_need = kinds.shape[0] / (terms.longest + 1), kinds.shape[1] * (1 - _EPS)
    per_driven, per_unfed = 1 / terms.max_driving_without_break, 1 / terms.max_without_meal
    # The first label is a driver who has just signed on, wherever that may be.
    first_label[0], count, a = 0, 1, 0
    for v in range(len(nodes)):
        node = nodes[v]
        first_label[v + 1] = count
        labels[0].sign_on = labels[0].last_meal = node.sign_on
        labels[0].first = v
        kinds[:] = 0
        while a < node.arcs:
            arc = arcs[a]
            is_meal = arc.rest + arc.split >= terms.meal_rest - _EPS
            for k in range(first_label[arc.tail + 1], first_label[arc.tail + 2]):
                old = labels[k]
                spread = node.end - old.sign_on
                gross = spread - old.split - arc.split
                if spread > terms.max_spread + _EPS or gross > terms.longest + _EPS:
                    continue
                price = old.price + arc.price - dual[v]
                cost = price + terms.spread_cost * spread + terms.pay_cost * gross
                left = int((terms.longest - gross) / step + _EPS)
                if cost - terms.pay_cost * terms.max_unpaid_centred + to_go[v, left] >= below:
                    continue
                breaks = next_breaks[old.breaks, arc.gap_class]
                unbroken = node.driving + (0.0 if breaks == RESET else old.unbroken)
                last_meal = arc.since + arc.rest + arc.split if is_meal else old.last_meal
                splits = old.splits + (arc.split > 0)
                if (
                    unbroken > terms.max_driving_without_break + _EPS
                    or old.driving + node.driving > terms.max_driving + _EPS
                    or node.end - last_meal > terms.max_without_meal + _EPS
                    or old.changes + arc.changes > terms.max_vehicle_changes
                    or splits > terms.max_splits
                ):
                    continue
                unpaid, had_meal, early = old.unpaid, old.had_meal, old.rested_early
                if arc.rest > 0:
                    unpaid += _unpaid_part(terms, arc, old.sign_on, np.inf)
                    had_meal |= is_meal
                    early |= arc.since - old.sign_on - old.split <= terms.first_rest_within + _EPS
                risk = 0.0  # of the spells that this gap ends
                if breaks == RESET:
                    risk += _near(spell, terms.max_driving_without_break - old.unbroken)
                if is_meal:
                    spare = terms.max_without_meal - (arc.since - old.last_meal)
                    risk += _near(late_end[nodes[arc.tail].piece], spare)
                estimate = cost - terms.pay_cost * min(unpaid, terms.max_unpaid_centred)
                estimate += risk + _near(spell, terms.max_driving_without_break - unbroken)
                slot = count
                if kinds.size:
                    need = max(unbroken * per_driven, (node.end - last_meal) * per_unfed)
                    kind = int(gross * by_work), int(need * by_need), int(had_meal and early)
                    if not kinds[kind]:
                        kinds[kind] = count
                    elif estimate >= labels[kinds[kind]].estimate:
                        continue
                    slot = kinds[kind]
                if slot == len(labels):
                    return -1
                count += slot == count
                new = labels[slot]
                new.parent, new.arc, new.node, new.first = k, a, v, old.first
                new.estimate, new.price = estimate, price + risk
                new.sign_on, new.last_meal = old.sign_on, last_meal
                new.driving, new.unbroken = old.driving + node.driving, unbroken
                new.breaks = max(breaks, 0)
                new.split, new.splits = old.split + arc.split, splits
                new.rest, new.unpaid = old.rest + arc.rest, unpaid
                new.had_meal, new.rested_early = had_meal, early
                new.changes = old.changes + arc.changes
            a += 1
        for k in range(first_label[v + 1], count):
            may_pay = node.may_end and labels[k].estimate < below
            labels[k].reduced = _ended(network, terms, labels, k) if may_pay else np.inf
        first_label[v + 2] = count
    return count


@inlined
def _bound_completions(network: Network, terms: Terms, dual: np.ndarray, to_go: np.ndarray) -> None:
    """The least that can follow each node within so many steps of work, were all of it paid."""
    nodes, arcs = network.nodes, network.arcs
    step = terms.longest / (_STEPS - 1)
    for v in range(len(nodes)):
        to_go[v] = 0.0 if nodes[v].may_end else np.inf
    for v in range(len(nodes) - 1, 0, -1):
        for a in range(nodes[v - 1].arcs, nodes[v].arcs):
            arc = arcs[a]
            if arc.tail < 0:
                continue
            spread = nodes[v].end - nodes[arc.tail].end
            gross = spread - arc.split
            cost = arc.price - dual[v] + terms.spread_cost * spread + terms.pay_cost * gross
            steps = max(int(gross / step), 0)
            for left in range(steps, _STEPS):
                to_go[arc.tail, left] = min(to_go[arc.tail, left], cost + to_go[v, left - steps])


@inlined
def _near(costs: np.ndarray, spare: float) -> float:
    return costs[int(min(max(spare + _EPS, 0.0), len(costs) - 1.0))]


@inlined
def _within(arc: np.record, begin: float, end: float) -> float:
    return min(arc.since + arc.rest, end) - max(arc.since, begin)


@inlined
def _unpaid_part(terms: Terms, arc: np.record, sign_on: float, sign_off: float) -> float:
    part = _within(arc, sign_on + terms.unpaid_margin, sign_off - terms.unpaid_margin)
    return part if part >= terms.shortest_unpaid - _EPS else 0.0


@inlined
def _ended(network: Network, terms: Terms, labels: np.ndarray, k: int) -> float:
    """The reduced cost of the duty that ends with this label, or infinity if it is not legal."""
    label = labels[k]
    node = network.nodes[label.node]
    home = network.nodes[label.first].origin if terms.end_where_started else node.destination
    ride = network.travel[node.destination, home]
    sign_on, sign_off = label.sign_on, node.end + ride + network.sign_off[home]
    rested = label.had_meal and label.rested_early
    unpaid, most = 0.0, terms.max_unpaid
    while rested and k:
        arc = network.arcs[labels[k].arc]
        unpaid += _unpaid_part(terms, arc, sign_on, sign_off)
        centred = _within(arc, sign_on + terms.centred_margin, sign_off - terms.centred_margin)
        if centred >= terms.meal_rest - _EPS:
            most = terms.max_unpaid_centred
        k = labels[k].parent
    spread = sign_off - sign_on
    work = spread - label.split - min(unpaid, most)
    most_work = min(terms.max_work, np.inf if rested else terms.rested_from)
    if label.rest < terms.more_rest - _EPS:
        most_work = min(most_work, terms.more_rest_over)
    unfed = sign_off - label.last_meal
    spare = min(terms.max_spread - spread, most_work - work, terms.max_without_meal - unfed)
    if ride == np.inf or spare < -_EPS or (work >= terms.rested_from - _EPS and not rested):
        return np.inf
    margins = network.margins
    price = (
        label.price
        + _near(margins.late_end[node.piece], spare)
        + _near(margins.overtime[node.piece], terms.overtime_after - work)
        + _near(margins.spell, terms.max_driving_without_break - label.unbroken)
        + _near(margins.driving, terms.max_driving - label.driving)
    )
    overtime = max(work - terms.overtime_after, 0.0)
    pay = max(work, terms.guaranteed_pay) + terms.overtime_premium * overtime
    return price + terms.pay_cost * pay + terms.spread_cost * spread + terms.ride_cost * ride


def make_space(nodes: int, labels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `label_duties` works in: the labels, the first of each node's, and the bounds."""
    return np.zeros(labels, LABEL), np.zeros(nodes + 2, np.int64), np.zeros((nodes, _STEPS))
