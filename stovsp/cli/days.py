"""Commands that make days."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

import stovsp
from stovsp.cli.options import (
    DayPath,
    Given,
    Json,
    ModelPath,
    Overwrite,
    Seed,
    settings_options,
    with_rules,
)
from stovsp.cli.output import print_frame, print_json, print_table
from stovsp.report.words import rules_in_words
from stovsp.sources.city.settings import City
from stovsp.study.figures import FIGURES

OutFolder = Annotated[Path, typer.Option("--out", help="The folder to write the days in.")]


@with_rules
@settings_options(City, "city")
def generate(
    given: Given,
    city: dict[str, Any],
    tasks: Annotated[list[int], typer.Option(help="Tasks in a day. Repeat for several sizes.")],
    out: OutFolder,
    days: Annotated[int, typer.Option(help="Days of each size.")] = 1,
    scenarios: Annotated[int, typer.Option(help="Planning scenarios for each day.")] = 50,
    outcomes: Annotated[int, typer.Option(help="Fresh scenarios to score each day on.")] = 0,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write days of the benchmark city."""
    made = stovsp.generate(
        tasks, days, scenarios, outcomes,
        seed=seed, city=city, rules=given.rules, out=out, overwrite=overwrite,
    )  # fmt: skip
    if as_json:
        return print_json({"days": [out / day.name for day in made]})
    return print(f"Wrote {len(made)} day(s) in {out}")


@with_rules
def import_history(
    given: Given,
    records: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="Tables (CSV, xlsx, zip or gzip), or a GTFS-Realtime archive.",
        ),
    ],
    out: OutFolder,
    feed: Annotated[Path | None, typer.Option(help="The GTFS feed of bus records.")] = None,
    carrier: Annotated[list[str] | None, typer.Option(help="Keep this airline only.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Local zone, for times in UTC.")] = None,
    keep: Annotated[list[str] | None, typer.Option(help="A column to keep, as context.")] = None,
    types: Annotated[
        Path | None, typer.Option(help="Each vehicle's type: vehicle,vehicle_type.")
    ] = None,
    aircraft: Annotated[
        bool, typer.Option("--aircraft", help="A plain table is of flights, and not of buses.")
    ] = False,
    whole_timetable: Annotated[
        bool, typer.Option("--whole-timetable", help="Plan every trip of --feed, recorded or not.")
    ] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Make days from US on-time records, TIDES, GTFS-Realtime, or a plain table of trips."""
    from stovsp.sources.history.blocks import NOT_RECORDED

    history = stovsp.import_history(
        records, rules=given.rules, carriers=carrier or (), timezone=timezone, keep=keep or (),
        feed=feed, types=types, aircraft=aircraft, whole_timetable=whole_timetable, out=out,
        overwrite=overwrite, **given.reading,
    )  # fmt: skip
    tally = history.tally
    frame = history.to_frame()
    if as_json:
        counts = {"rows": tally.rows, "skipped": tally.skipped, "days": history.summary}
        why = {"doubted": tally.doubted, "joins": history.joins, "splits": history.splits}
        why |= {"notes": tally.notes}
        more: dict[str, Any] = {"damaged": tally.damaged, "achieved_turn": history.achieved_turn}
        more |= {"aircraft": history.aircraft, "types": history.types}
        return print_json(counts | why | more)
    kept = f"{frame['tasks'].sum() - tally.notes[NOT_RECORDED]:,} of {tally.rows:,} {tally.unit}"
    print(f"Kept {kept}, as {len(frame)} day(s) in {out}")
    _print_counts("", tally.skipped + tally.notes)
    _print_counts("Kept without an actual time that cannot be believed:", tally.doubted)
    if tally.damaged:
        print(f"Skipped {len(tally.damaged):,} damaged file(s), first {tally.damaged[0]}")
    print()
    print_frame(frame)
    real, modelled = frame["real_vehicles"].sum(), frame["modelled_vehicles"].sum()
    print(f"\n{modelled:,} modelled against {real:,} real vehicle-days.")
    _print_counts("A vehicle's day was kept whole across:", history.joins)
    _print_counts("Each further modelled vehicle comes from:", history.splits)
    if history.aircraft and not history.types:
        print("Any aircraft may fly any flight, as none has a type. --types gives each its own.")
    elif history.aircraft or types:
        _print_counts("Each task keeps its type. The most vehicles on one day are:", history.types)
    if history.achieved_turn is not None:
        print(
            f"Vehicles that arrived late turned in {history.achieved_turn:.0f} minutes (median). "
            f"What lies beyond min_turn = {history.days[0].rules.min_turn:g} counts as own delay."
        )
    return None


def _print_counts(title: str, counts: Counter[str]) -> None:
    if title and counts:
        print(title)
    for reason, count in counts.items():
        print(f"  {count:,} {reason}")


@with_rules
def check(
    given: Given,
    day: DayPath,
    model: ModelPath = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the day here, with today's practices set to edit.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """List all the faults of a day at once, or summarise a sound one and its practices."""
    read = stovsp.read_day(day, model=model, rules=given.rules, **given.reading)
    summary = stovsp.check(read, model, out=out, overwrite=overwrite)
    if as_json:
        return print_json(summary)
    name, rules, practices = (summary.pop(key, None) for key in ("day", "rules", "practices"))
    print(f"{name} has no faults.")
    print_table((), [(key.replace("_", " "), value) for key, value in summary.items()])
    if summary.get("current_breaches"):
        print("Today's schedule breaks rules, which `schedule --policy current` lists.")
    if practices:
        print("Today's practices, which --like-today keeps:")
        print_table((), _practice_rows(practices))
    if out:
        print(f"Wrote {out / name}, with these in connections.csv, places.csv and day.toml")
    return print(f"Rules in force: {rules_in_words(rules)}")


def _practice_rows(practices: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [
        ("connections on which riders stay on", f"{len(practices['through_running']):,}"),
        ("pairs of routes that interline", f"{len(practices['route_pairs']):,}"),
        ("most vehicles that lay over at one place", f"{max(practices['berths'].values()):,}"),
    ]
    counts = {name: most for name, most in practices["limit"].items() if most}
    return rows + [(FIGURES[name].label, FIGURES[name].text(most)) for name, most in counts.items()]
