"""Turn a day, its limits and a policy's prices into what the compiled moves work on."""

from dataclasses import dataclass

import numpy as np

from stovsp.problem.blocks import block_ends
from stovsp.problem.graph import TaskGraph
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.kernel import Delays, delays_of
from stovsp.solvers.flow.search import Prices, distinct, link_keys, promising_links
from stovsp.solvers.improvement.calls import LABEL, LABELS
from stovsp.solvers.improvement.fleet_use import MARGIN, Fleet, load_fleet
from stovsp.solvers.improvement.moves import JOINT, PAID, VEHICLES, Setting, State, load
from stovsp.solvers.limits import Limits

DAY = 1440  # minutes that plugs are watched for, before the first task and after the last
SMALL_DAY = 40  # tasks
_NEAR = 24  # links out of and into each task that moves are drawn from
_CHANGE = 1e-4  # minutes of delay that a change must save, so that none is made for nothing


@dataclass(frozen=True, eq=False)
class Goal:
    """What to minimise: known cost if it `counts_cost`, and delay.

    Delay is the lateness in `scenarios`, and `prices` then only guide the search. With no
    scenarios, the prices stand for it.
    """

    scenarios: Scenarios | None
    prices: Prices | None
    counts_cost: bool
    any_will_do: bool = False  # stop at the first schedule that keeps the limits


def make_setting(graph: TaskGraph, start: Schedule, limits: Limits, goal: Goal) -> Setting:
    n, most, terms, rules = len(graph), limits.most, graph.terms, graph.rules
    nearness = Prices(np.zeros(n), np.zeros(n), lambda links: links.idle + 4 * links.travel)
    near = promising_links(graph, nearness, np.zeros(2 * n), _NEAR * (2 if graph.garages else 1))[0]
    links = graph.links(*np.divmod(distinct(near, link_keys(start.following)), n))
    extra, beyond = np.zeros(0), np.zeros(n)
    if goal.prices:
        extra = goal.prices.link(links) - graph.known_cost(links) - goal.prices.empty * links.travel
        # A link that is not near has more idle time than the near ones, as a rule.
        longest_last = np.argsort(links.idle + 4 * links.travel, kind="stable")
        beyond[links.tail[longest_last]] = extra[longest_last]
    first, last, pull_in_price = graph.first_cost, graph.last_cost, 0.0
    if goal.prices and goal.scenarios is None:
        # With no depot, a trip to the garage would otherwise be a free way round an empty run.
        if not (graph.has_depot or rules.hour_cost):
            pull_in_price = 2.0 * rules.pull_minutes * goal.prices.empty
        first, last = goal.prices.first, goal.prices.last
        terms = terms._replace(deadhead_cost=terms.deadhead_cost + goal.prices.empty)
    elif not goal.counts_cost:
        first = last = np.zeros(n)
        free = dict.fromkeys(("hour_cost", "deadhead_cost", "idle_cost", "route_change_cost"), 0.0)
        terms = terms._replace(**free, change_cost=terms.change_cost + _CHANGE * delay_rate(graph))  # type: ignore[arg-type]
    quotas = limits.quotas
    sizes = np.zeros((len(quotas), max((len(quota.most) for quota in quotas), default=0)), np.int64)
    for row, quota in zip(sizes, quotas, strict=True):
        row[: len(quota.most)] = quota.most
    return Setting(
        tasks=graph.tasks,
        terms=terms,
        roads=graph.travel.roads,
        first=np.where(graph.may_begin, first, np.inf),
        last=np.where(graph.may_finish, last, np.inf),
        offset=np.searchsorted(links.tail, np.arange(n + 1)),
        head=links.head,
        extra=extra,
        beyond=beyond,
        longest=60.0
        * min(most.get("longest_block_hours", np.inf), rules.max_block_hours or np.inf),
        long=60.0 * (rules.long_block_hours or np.inf),
        pull_in_price=pull_in_price,
        limits=np.array(
            [*totals_allowed(graph, limits), 0, 0, 0, 0, *(quota.spare for quota in quotas)],
            dtype=float,
        )
        + 1e-6,
        groups=np.array([quota.group for quota in quotas], np.int64).reshape(-1, n),
        finishing=np.array([quota.finishing for quota in quotas], bool),
        most=sizes,
    )


def totals_allowed(graph: TaskGraph, limits: Limits) -> np.ndarray:
    """The limits from VEHICLES to LONG."""
    names = "vehicles", "paid_hours", "blocks", "route_changes", "deadhead_minutes", "long_blocks"
    totals = np.array([limits.most.get(name, np.inf) for name in names], dtype=float)
    totals[PAID] = 60 * totals[PAID] - (graph.end - graph.start).sum()
    return totals


def delay_rate(graph: TaskGraph) -> float:
    """The cost of a minute's delay, or 1 if it is free."""
    return float(graph.rules.delay_cost or 1)


def make_state(graph: TaskGraph, setting: Setting, schedule: Schedule, delays: Delays) -> State:
    """`schedule` must keep the rules of connections. A few vehicles stand by, within limits."""
    n, runs = len(graph), schedule.runs
    # On a small day, one beyond the limit leads to schedules that no single move does.
    room = np.clip(setting.limits[VEHICLES] + (n <= SMALL_DAY) - len(runs), 0, 2 + len(runs) // 4)
    rows = len(runs) + int(room) + 2
    table = np.zeros((rows, min(n, 2 * max(map(len, runs)) + 10)), np.int64)
    for row, run in zip(table, runs, strict=False):
        row[: len(run)] = run
    state = State(
        runs=table,
        length=np.array([*map(len, runs), *[0] * (rows - len(runs))]),
        vehicle=np.zeros(n, np.int64),
        position=np.zeros(n, np.int64),
        following=np.full(n, NONE),
        pulls_in=block_ends(graph, schedule),
        travel=np.zeros(n),
        overlong=np.zeros(rows),
        long=np.zeros(rows),
        used=np.zeros(len(setting.limits)),
        counts=np.zeros_like(setting.most),
        ends=np.zeros((n + 1, delays.run.shape[1])),
        late=np.zeros(n),
        joints=np.zeros(8, JOINT),
    )
    load(setting, state, delays)
    return state


def make_fleet(
    graph: TaskGraph,
    setting: Setting,
    state: State,
    stops: np.ndarray,
    delays: Delays,
    margins: np.ndarray | None = None,
) -> Fleet | None:
    """`stops` has each task's home and charger, and `margins` that of each task's vehicle."""
    if (garages := graph.garages) is None:
        return None
    tables, dawn, rows = garages.tables, float(np.floor(graph.start.min())) - DAY, len(state.length)
    fleet = Fleet(
        tables=tables,
        stops=stops.copy(),
        tried=stops.copy(),
        own=np.zeros((rows, MARGIN + 1)),
        counts=np.zeros_like(tables.most),
        load=np.zeros((len(tables.rate), int(graph.end.max() - dawn) + DAY), np.int64),
        dawn=dawn,
        labels=np.zeros((state.runs.shape[1] + 1, LABELS), LABEL),
        pulls=np.zeros(len(tables.homes)),
        vehicle=np.zeros((3, delays.run.shape[1])),
        no_ends=np.zeros((0, 0)),
        no_calls=np.zeros((3, 0, 0)),
        electric=garages.electric,
        reserve_minutes=graph.rules.reserve_cost / delay_rate(graph),
        margin=float(3 * np.abs(delays.run + delays.start).mean()),
        tie=1e-5 * delay_rate(graph),
    )
    if margins is not None:
        fleet.own[state.vehicle, MARGIN] = margins
    load_fleet(setting, state, fleet, delays)
    return fleet


def sample_of(scenarios: Scenarios, columns: np.ndarray) -> Delays:
    # Delays that are all 0 share one array, and go on sharing one.
    arrays = delays_of(scenarios)
    taken = {key: a.take(columns, axis=1) for key, a in {id(a): a for a in arrays}.items()}
    return Delays(*(taken[id(array)] for array in arrays))
