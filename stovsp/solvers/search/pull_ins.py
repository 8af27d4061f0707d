"""Take out the pull-ins that a search left in only because they cost nothing."""

from dataclasses import replace

import numpy as np

from stovsp.problem.blocks import block_ends
from stovsp.problem.resources import Scope
from stovsp.problem.schedule import Schedule
from stovsp.problem.usage import Usage
from stovsp.solvers.search.setting import Search


def with_fewer_pull_ins(search: Search, schedule: Schedule) -> Schedule:
    """Shortest gaps first, wherever the joined block keeps the limits and costs no more."""
    graph = search.graph
    links, ends = graph.links_of(schedule), block_ends(graph, schedule)
    chosen = ends[links.tail] & (graph.uses(links).blocks == 0)
    free = chosen & (graph.known_cost(links) <= graph.known_cost(links, ends) + 1e-9)
    if schedule.charge_at is not None:  # a call at a charger was planned for the way by the garage
        free &= schedule.charge_at[links.tail] == ""
    if not free.any():
        return schedule
    own = [each for each in search.limits if each.resource.scope in (Scope.BLOCK, Scope.VEHICLE)]
    run_of = {task: run for run in schedule.runs for task in run}
    for task in links.tail[free][np.argsort(links.idle[free], kind="stable")]:
        run, ends[task] = np.array(run_of[task]), False
        usage = Usage(graph.of_tasks(run), replace(schedule, pulls_in=ends).of_tasks(run))
        ends[task] = any(limit.excess(usage) for limit in own)
    joined = replace(schedule, pulls_in=ends)
    usage = Usage(graph, joined)  # as other vehicles may now queue longer
    return schedule if any(limit.excess(usage) for limit in search.slots) else joined
