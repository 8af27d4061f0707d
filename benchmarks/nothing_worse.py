"""Back-tests of the three airlines against what they flew, within today's limits."""

import sys
import tempfile
from unittest.mock import patch

import stovsp
from benchmarks.backtest import AIRLINES, ALL, change
from benchmarks.common import WORKERS, publish
from benchmarks.retiming import history
from stovsp.policy.training import train
from stovsp.problem.resources import HELD
from stovsp.problem.scenarios import Kind
from stovsp.study.backtests.results import KNOCK_ON, Results, pooled

SECONDS = 8  # for each day's search
WAYS = {"`--no-worse`": {}, "and `--retime 10`": {"retime": 10}}


def backtests(airline):
    """The results of each way. Training takes no account of retiming, so they share its models."""
    days, models, found = history(airline), {}, {}

    def trained_once(earlier, *rest):
        if len(earlier) not in models:
            models[len(earlier)] = train(earlier, *rest)
        return models[len(earlier)]

    for way, rules in WAYS.items():
        with (
            patch("stovsp.study.backtests.walk.train", trained_once),
            tempfile.TemporaryDirectory() as out,
        ):
            result = stovsp.backtest(
                days, "2008-03-01", out, policies=["learned", "current"],
                rules={"no_worse": True} | rules, time_limit=SECONDS, workers=WORKERS,
            )  # fmt: skip
        print(airline, way, *result.summary["finding"], sep="\n  ", file=sys.stderr)
        found[way] = result.results
    return found


def main():
    tables, rows = {airline: backtests(airline) for airline in AIRLINES}, []
    for way in WAYS:
        each = {airline: tables[airline][way] for airline in AIRLINES}
        for name, results in [*((a, Results(t)) for a, t in each.items()), (ALL, pooled(each))]:
            section = results.sections[Kind.REPLAY]
            flown = section.rivals["current"]
            rows.append(
                [
                    way,
                    name,
                    *(
                        change(results, kind, "current")
                        for kind in (Kind.REPLAY, Kind.CROSS_REPLAY)
                    ),
                    f"{flown.days_worse(KNOCK_ON)} of {section.days}",
                    sum(flown.days_worse(limit) for limit in HELD),
                    f"{section.means['learned'].get('tasks_moved', 0):,.0f}",
                ]
            )
    header = ["rules", "", "replay", "cross-replay", "days with more knock-on, in replay"]
    publish("nothing-worse", [*header, "limits broken", "flights moved a day"], rows)


if __name__ == "__main__":
    main()
