"""What a few changes to today's schedule save, and how it scales."""

import tempfile
from pathlib import Path

import stovsp
from benchmarks.common import cpu_timed, publish, real_data
from benchmarks.no_worse import ASSUME, FEEDS, bus_day
from benchmarks.scale import enlarged
from stovsp.problem.resources import OF_PRACTICES, RESOURCES
from stovsp.study.figures import FIGURES

HEADER = ["day", "changes", "packages among them", "connections changed", "trades allowed"]
HEADER += ["knock-on minutes saved", "share of today's", "worse", "CPU time"]


def row(label, day, model=None, **options):
    seconds, found = cpu_timed(stovsp.suggest, day, model, **options)
    together = found.against_today()
    saved = together.differences["knock_on_minutes"].scaled(-1)
    share = saved.scaled(100 / together.today["knock_on_minutes"])
    worse = [
        f"{FIGURES[name].label} {together.plan[name] - together.today[name]:+{FIGURES[name].form}}"
        for name in together.worse
        if name not in OF_PRACTICES
    ]
    practices = {RESOURCES[name].practice for name in together.worse if name in OF_PRACTICES}
    worse += [name.replace("_", " ") for name in sorted(practices)]
    return [
        label,
        len(found.changes),
        sum(len(change.trades) > 1 for change in found.changes),
        together.changed,
        f"{found.found.possible:,}",
        f"{saved.mean:z,.0f}",
        f"{share.mean:.1f}% ({share.interval('.1f')})" if found.changes else "0",
        ", ".join(worse) or "nothing",
        f"{seconds:.1f} s",
    ]


def main():
    michigan, (feed, date) = bus_day("Michigan"), FEEDS["Michigan"]
    stovsp.suggest(michigan, changes=1)  # so that no row pays for compiling
    loose = {"allow": {"paid_hours": "1%", "route_changes": 10, "deadhead_minutes": 60}}
    with tempfile.TemporaryDirectory() as folder:
        source = enlarged(real_data() / "gtfs" / feed, Path(folder, "feed"), 10)
        tenfold = stovsp.import_gtfs(source, date, rules={"assume": [ASSUME]}).days[0]
    flights = stovsp.import_history(real_data() / "flights" / "alaska.csv", rules={"min_turn": 35})
    rows = [
        row("Michigan", michigan),
        row("Michigan, `--like-today`", michigan, rules={"like_today": True}),
        row("Michigan, `--max-changes 20`", michigan, rules={"max_changes": 20}),
        row("Michigan, 30 asked for", michigan, changes=30),
        row("Michigan, allowances", michigan, rules=loose),
        row("Michigan × 10", tenfold),
        row("Redding", bus_day("Redding")),
        row("Alaska Airlines", flights.days[4], stovsp.train(flights.days[:4], budget=200)),
    ]
    publish("suggest", HEADER, rows)


if __name__ == "__main__":
    main()
