"""The shipped model on the benchmark city, against tuned baselines and the published work.

Seeds: 7 trains the peer, 8 tunes the baselines, and 100 makes the test days.
"""

import numpy as np
import pandas as pd

import stovsp
from benchmarks import peer
from benchmarks.common import WORKERS, percent_change, publish
from stovsp.policy.model import Training
from stovsp.policy.planner import Planner
from stovsp.policy.training_days import training_days
from stovsp.policy.untrained import make_instances, untrained
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.sources.city.generator import generate_day
from stovsp.sources.city.settings import City
from stovsp.workers.pool import Workers

MODEL = stovsp.read_model("city")
BASELINES = ("decay", "buffer", "expected-delay", "percentile", "deterministic")
PUBLISHED = {
    (25, 10): 274.1,
    (50, 50): 224.4,
    (100, 50): 204.9,
    (300, 10): 184.3,
    (1000, 10): 176.0,
}


def _day(shared, number):
    size, scenarios, policies, tuned, peers = shared
    day = generate_day(City(), size, scenarios, 400, 100, number)
    schedules = {
        p: Planner(p, tuned if p in BASELINES else MODEL)(PreparedDay(day))[0].schedule
        for p in policies
    }
    if peers:
        one = peer.instance(day)
        schedules |= {name: one.schedule(peer.solve(one, w)) for name, w in peers.items()}
    return {
        (name, on): run_schedule(day.graph, schedule, scored).figures()["cost_per_task"]
        for name, schedule in schedules.items()
        for on, scored in (("planning", day.scenarios), ("fresh", day.outcomes))
    }


def costs(size, scenarios, days, policies, tuned=None, peers=None):
    with Workers(WORKERS).sharing((size, scenarios, policies, tuned, peers)) as run:
        return pd.DataFrame(run(_day, range(days)))


def tuned_baselines(days):
    """A model with no weights, whose baselines are tuned in full on all the days."""
    settings, quiet = Training(), lambda *_: None
    data = training_days(days, settings)
    instances = make_instances(data, settings, (), quiet)
    return untrained(days, data, instances, settings, 10**9, Workers(WORKERS), quiet)[0]


def baselines():
    """Each size gets baselines tuned on days of that size, which the one model is not."""
    rows, polished, tuned = [], [], {}
    sizes = ((25, 50, 200), (50, 50, 100), (100, 50, 100), (300, 50, 40), (1000, 50, 12))
    for size, scenarios, days in (*sizes, (300, 200, 30), (1000, 200, 8)):
        if size not in tuned:
            known = stovsp.generate(size, max(2000 // size, 2), 50, 300, seed=8)
            tuned[size] = tuned_baselines(known)
        policies = ("learned", *BASELINES, *["polished"] * (size >= 100))
        table = costs(size, scenarios, days, policies, tuned[size])
        fresh = {name: table[name, "fresh"] for name in policies}
        best = min(BASELINES, key=lambda name: fresh[name].mean())
        where = [f"{size:,}", scenarios, days]
        means = [f"{fresh[name].mean():.2f}" for name in ("learned", *BASELINES)]
        rows.append([*where, *means, percent_change(fresh["learned"], fresh[best])])
        if size >= 100:
            changes = [percent_change(fresh["polished"], fresh[name]) for name in ("learned", best)]
            polished.append([*where, f"{fresh['polished'].mean():.2f}", *changes])
    where = ["tasks", "planning scenarios", "days"]
    publish("city", [*where, "learned", *BASELINES, "learned against the best"], rows)
    publish(
        "polish", [*where, "polished", "against learned", "against the best baseline"], polished
    )


def _train_peer(model, job):
    return peer.train(model, *job)


def published():
    with Workers(WORKERS).sharing(MODEL) as run:
        weights = run(_train_peer, [(100, 50), (50, 50), (25, 10)])
    peers = dict(zip(("peer 100", "peer 50", "peer 25"), weights, strict=True))
    rows, against = [], []
    for (size, scenarios), figure in PUBLISHED.items():
        table, where = (
            costs(size, scenarios, 50, ["learned", "polished"], peers=peers),
            f"{size:,} ({scenarios})",
        )
        ours = table["learned", "planning"]
        rows.append([where, figure, f"{ours.mean():.1f} ± {ours.std() / np.sqrt(len(ours)):.1f}"])
        for on in ("planning", "fresh"):
            best = min((table[name, on] for name in peers), key=np.mean)
            changes = [percent_change(table[name, on], best) for name in ("learned", "polished")]
            against.append([where, on, f"{best.mean():.2f}", *changes])
    publish("published", ["tasks (scenarios)", "published", "learned, ± standard error"], rows)
    header = ["tasks (scenarios)", "scored on", "its cost"]
    publish("peer", [*header, "learned against it", "polished against it"], against)


if __name__ == "__main__":
    baselines()
    published()
