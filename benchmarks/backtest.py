"""Back-tests of three airlines in 2008, pooled by date. A stopped run goes on."""

import argparse
import sys
import time

import stovsp
from benchmarks.common import ROOT, WORKERS, publish, real_data
from stovsp.problem.scenarios import Kind
from stovsp.report.contrast import changes
from stovsp.study.backtests.results import KNOCK_ON, Results, pooled
from stovsp.study.store import Store

AIRLINES = ("alaska", "frontier", "hawaiian")
RULES = {"min_turn": 30, "extra_vehicles": 0}
POLICIES = (
    "learned",
    "expected-delay",
    "decay",
    "buffer",
    "percentile",
    "deterministic",
    "current",
)
ALL = "all three"


def settings():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--from", dest="start", default="2008-03-01", help="the first date to test")
    parser.add_argument("--until", help="the last date to test; by default the last there is")
    parser.add_argument("--budget", type=int, help="oracle calls for each refit")
    return vars(parser.parse_args())


def run(airline, given):
    """The result, the real and the modelled fleet, and the seconds over all sittings."""
    history = stovsp.import_history(real_data() / "flights-2008" / f"{airline}.csv.gz", rules=RULES)
    # Named after the settings and the code, so that neither a result nor its time is stale.
    store = Store(ROOT / "out" / "backtest")
    clock = store.path(airline, given)
    folder, before, began = clock.with_suffix(""), store.read(clock, float) or 0, time.monotonic()
    finished, stages = (folder / "report.html").exists(), set()

    def progress(stage, done):
        if not finished:
            store.write(clock, float, before + time.monotonic() - began)
        if stage not in stages:
            stages.add(stage)
            print(f"{airline}, {stage}", file=sys.stderr)

    result = stovsp.backtest(history.days, out=folder, workers=WORKERS, progress=progress, **given)
    progress(str(result.report), 1)
    tested = [str(day.rules.date) in result.summary["dates"] for day in history.days]
    fleets = history.to_frame().loc[tested, ["real_vehicles", "modelled_vehicles"]].mean()
    return result, fleets, store.read(clock, float)


def change(results, kind, rival):
    contrast = results.sections[kind].rivals.get(rival)
    percent = contrast and contrast.percent(KNOCK_ON)
    return f"{percent.mean:+.1f}% ({percent.interval('+.1f')})" if percent else ""


def publish_knock_on(everyone, kind):
    rows = []
    for name, results in everyone.items():
        means, best = results.sections[kind].means, results.best_baseline(kind)
        minutes = [f"{means[p][KNOCK_ON]:,.0f}" if p in means else "" for p in POLICIES]
        rows.append([name, *minutes, change(results, kind, best), change(results, kind, "current")])
    against = ["learned against the best baseline", "against as flown"]
    publish(f"backtest-{kind}", [kind, *POLICIES[:-1], "as flown", *against], rows)


def publish_worse(everyone):
    rows = []
    for name, results in everyone.items():
        section = results.sections[Kind.REPLAY]
        flown = section.rivals["current"]
        worse = changes(flown, flown.worse)
        days = f"{flown.days_worse(KNOCK_ON)} of {section.days}"
        rows.append([name, days, worse or "nothing"])
    header = ["in replay", "days with more knock-on than flown", "worse than flown, on average"]
    publish("backtest-worse", header, rows)


def publish_runs(runs, budget):
    rows = []
    for name, (result, (real, modelled), seconds) in runs.items():
        dates, band = result.summary["dates"], result.summary["forecast"]
        rows.append(
            [
                name,
                f"{dates[0]} to {dates[-1]}",
                f"{band['share_inside']:.0%} ({band['above']} above, {band['below']} below)",
                f"{real:.1f}",
                f"{modelled:.1f} ({modelled / real - 1:+.1%})",
                budget or "default",
                f"{seconds / 60:.1f}",
            ]
        )
    header = ["airline", "dates tested", "days inside the 90% band", "real aircraft a day"]
    publish("backtest-runs", [*header, "modelled", "budget", "minutes to run"], rows)


def main():
    given = settings()
    runs = {airline: run(airline, given) for airline in AIRLINES}
    tables = {name: result.results for name, (result, _, _) in runs.items()}
    everyone = {name: Results(table) for name, table in tables.items()} | {ALL: pooled(tables)}
    publish_runs(runs, given["budget"])
    for kind in everyone[ALL].sections:
        publish_knock_on(everyone, kind)
    publish_worse(everyone)


if __name__ == "__main__":
    main()
