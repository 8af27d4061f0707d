"""Column generation's pricing where vehicles have a garage and a battery, by compiled labelling."""

from dataclasses import dataclass

import numpy as np

from stovsp.compiled import compiled
from stovsp.problem.check import ROUNDING, Terms, must_pull_in
from stovsp.problem.graph import Links, TaskGraph, all_links
from stovsp.problem.range import FAR, GarageTables, task_kwh, time_to_charge, way_after, way_out
from stovsp.problem.schedule import NONE
from stovsp.solvers.flow.search import Prices
from stovsp.solvers.search.charging.calls import LABEL, offer

_LABELS = 48


@dataclass(frozen=True)
class VehicleDay:
    """One vehicle's day: its `tasks`, the charger after each, its `home` and its `top_up`."""

    tasks: tuple[int, ...]
    chargers: tuple[int, ...]
    home: int
    top_up: int


class Labeller:
    """It knows nothing of plugs, or of limits on one block, and so relaxes them."""

    def __init__(self, graph: TaskGraph, prices: Prices) -> None:
        assert graph.garages is not None
        links = all_links(graph)
        self.links: Links = links[np.argsort(links.head, kind="stable")]
        self.graph, self.tables, self.price = graph, graph.garages.tables, prices.link(self.links)
        self.rate = graph.rules.deadhead_cost + prices.empty

    def __call__(
        self, home: int, dual: np.ndarray, first: np.ndarray, last: np.ndarray
    ) -> tuple[dict[VehicleDay, float], bool]:
        """The best vehicle day to each last task, where negative, and if no label was lost."""
        graph, links, labels = self.graph, self.links, np.zeros((len(dual), _LABELS), LABEL)
        ends, whole = _label(
            self.tables, graph.tasks, graph.terms, home, links.tail, links.head, links.travel,
            self.price, self.rate, dual, first, last, labels,
        )  # fmt: skip
        found = {}
        for v in np.flatnonzero(ends["cost"] < -1e-6):
            label, tasks, chargers = ends[v], [], []
            while label["before"] != NONE:
                chargers.append(int(label["charger"]))
                tasks.append(int(label["before"]) // _LABELS)
                label = labels[tasks[-1], label["before"] % _LABELS]
            column = VehicleDay(
                tuple(tasks[::-1]), tuple(chargers[::-1]), home, int(label["charger"])
            )
            found[column] = float(ends["cost"][v])
        return found, whole


@compiled()
def _label(
    tables: GarageTables,
    tasks: np.ndarray,
    terms: Terms,
    h: int,
    tail: np.ndarray,
    head: np.ndarray,
    travel: np.ndarray,
    price: np.ndarray,
    rate: float,
    dual: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    labels: np.ndarray,
) -> tuple[np.ndarray, bool]:
    """A label has the cost and the charge as a task ends. `ends` has each best way home."""
    home, n, link = tables.homes[h], len(tasks), 0
    count, ends = np.zeros(n, np.int64), np.zeros((n, 1), LABEL)
    room, paid = min(home.room, FAR), rate + terms.hour_cost / 60

    def extend(u: int, v: int, minutes: float, cost: float) -> None:
        a = tasks[u]
        pulls = v == NONE or must_pull_in(a, tasks[v], terms)
        used = 0.0 if v == NONE else task_kwh(tables, home, v)
        for charger in range(NONE, len(tables.rate) if home.room < np.inf else 0):
            way = way_after(tables, tasks, home.depot, u, v, charger, pulls, minutes)
            driven, gain = way.to_minutes + way.on_minutes + way.out_minutes, 0.0
            if charger != NONE:
                gain = tables.rate[charger] * time_to_charge(tasks, u, v, way)
                if gain <= 0 or (not pulls and driven > terms.max_deadhead + ROUNDING):
                    continue
            elif pulls and tables.has_depot and time_to_charge(tasks, u, v, way) < -ROUNDING:
                continue
            more = rate * (driven - minutes)
            if pulls and tables.has_depot:
                more = paid * (driven - a.in_minutes - (0 if v == NONE else tasks[v].out_minutes))
            more += cost + 1e-7 * (charger != NONE)
            for i in range(count[u] if driven < FAR else 0):
                charge = labels[u, i].charge - home.per_km * way.to_km
                left = min(charge + gain, room) - home.per_km * (way.on_km + way.out_km) - used
                total, before = labels[u, i].cost + more, u * labels.shape[1] + i
                if min(charge, left) < -ROUNDING / 10:
                    continue
                if v != NONE:
                    count[v] = offer(labels, v, count[v], total, left, before, charger, 1e12)
                elif total < ends[u, 0].cost:
                    offer(ends, u, 0, total, left, before, charger, 0.0)

    for v in range(n):
        suits = tasks[v].kind == home.kind and (tasks[v].types & home.bit) != 0
        usable = suits and dual[v] > -np.inf
        for top_up in range(NONE, len(tables.rate) * (tables.tops_up and home.room < np.inf)):
            way = way_out(tables, home.depot, v, top_up)
            out, charge = (
                way.to_minutes + way.on_minutes,
                room - home.per_km * way.on_km - task_kwh(tables, home, v),
            )
            enough = min(charge, room - home.per_km * way.to_km) >= -ROUNDING / 10
            if usable and enough and out < FAR and first[v] < np.inf:
                cost = first[v] + paid * tables.has_depot * (out - tasks[v].out_minutes) - dual[v]
                cost += 1e-7 * (top_up != NONE)
                count[v] = offer(labels, v, count[v], cost, charge, NONE, top_up, 1e12)
        while link < len(head) and head[link] == v:
            if usable and count[tail[link]]:
                extend(tail[link], v, travel[link], price[link] - dual[v])
            link += 1
        extend(v, NONE, 0.0, last[v])
    return ends[:, 0].copy(), count.max() < labels.shape[1]
