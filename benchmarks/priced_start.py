"""Whether a model's prices help within today's limits, as the flow that the search then repairs.

The flow's prices are the model's, with each limited total priced at a multiple of its worth.
"""

import time
from dataclasses import replace

import numpy as np

import stovsp
from benchmarks.common import WORKERS, publish, real_data
from benchmarks.no_worse import ASSUME, FEEDS, bus_day, vilnius_day
from stovsp.policy.no_worse import searched_and_kept_back
from stovsp.policy.planner import learned_pricing
from stovsp.policy.prepare import with_scenarios
from stovsp.problem.check import Use
from stovsp.solvers.exact.bounds import rates_of
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.improve import improve
from stovsp.solvers.search.setting import Goal, Search
from stovsp.study.today import against_today

SECONDS = 12  # a fifth of the usual limit
MULTIPLES = 0.5, 1, 2, 4
OTHER_DATES = "2022-01-14", "2022-01-15"


def priced_flow(prepared, model, worth, multiple):
    graph, prices = prepared.day.graph, learned_pricing(model, prepared)(0)
    scale = multiple * graph.rules.delay_cost
    rates = rates_of({name: scale * each for name, each in worth.items()})
    everywhere = np.ones(len(graph), bool)

    def tolls(links):
        """Of staying out, and of pulling in where there is time."""
        room = (
            links.idle + links.travel
            >= graph.in_minutes[links.tail] + graph.out_minutes[links.head]
        )
        out, home = (np.dot(rates, Use(*graph.uses(links, e))) for e in (None, everywhere))
        return out, np.where(room, home, np.inf)

    first = rates.blocks + rates.paid * (graph.out_minutes + graph.end - graph.start)
    tolled = replace(
        prices,
        first=prices.first - graph.rules.vehicle_cost + first,
        link=lambda links: prices.link(links) + np.minimum(*tolls(links)),
    )
    schedule = prepared.flow.cheapest(tolled).schedule
    links, pulls_in = graph.links_of(schedule), np.zeros(len(graph), bool)
    pulls_in[links.tail] = np.greater(*tolls(links))
    return replace(schedule, pulls_in=pulls_in)


def searched(prepared, seconds, start=None):
    """The share of today's knock-on on scenarios kept back, or infinity if a limit is broken."""
    began, (scenarios, kept_back) = time.monotonic(), searched_and_kept_back(prepared.day.scenarios)
    start = start() if start else prepared.today
    search = Search(prepared.day.graph, prepared.limits, Goal(scenarios, counts_cost=False), True)
    pricing = time.monotonic() - began
    found = improve(search, start, max(seconds - pricing, seconds / 3), 0)
    against = against_today(prepared, found.schedule, kept_back)
    share = against.plan["knock_on_minutes"] / against.today["knock_on_minutes"]
    return share if found.keeps_limits else np.inf, found.worth, pricing


def ready(day, delays=None):
    return PreparedDay(with_scenarios(day.with_rules(no_worse=True), delays, 0))


def main():
    known = ready(bus_day("Michigan"))
    model = stovsp.train(bus_day("Michigan").with_rules(no_worse=True), budget=800, workers=WORKERS)
    worth = searched(known, SECONDS)[1]

    def from_flow(prepared, multiple, worth=worth):
        return searched(prepared, SECONDS, lambda: priced_flow(prepared, model, worth, multiple))

    tried = {multiple: from_flow(known, multiple)[0] for multiple in MULTIPLES}
    best, feed = min(tried, key=tried.get), real_data() / "gtfs" / FEEDS["Michigan"][0]
    print(tried, worth)
    days = {
        f"Michigan, {date}": ready(
            stovsp.import_gtfs(feed, date, rules={"assume": [ASSUME]}).days[0]
        )
        for date in OTHER_DATES
    }
    rows = []
    for name, prepared in (days | {"Vilnius, 2026-08-18": ready(*vilnius_day())}).items():
        brief, own_worth, _ = searched(prepared, SECONDS)
        priced, _, pricing = from_flow(prepared, best, worth if name in days else own_worth)
        cell = f"{priced:.3f}" if priced < np.inf else "a limit is still broken"
        rows.append(
            [name, f"{searched(prepared, 60)[0]:.3f}", f"{brief:.3f}", cell, f"{pricing:.0f} s"]
        )
    header = ["day", "from today, 60 s", "from today, 12 s", "from the priced flow, 12 s"]
    publish("priced-start", [*header, "pricing and flow took"], rows)


if __name__ == "__main__":
    main()
