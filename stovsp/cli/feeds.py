"""Commands for GTFS feeds."""

import datetime
from pathlib import Path
from typing import Annotated

import typer

import stovsp
from stovsp.cli.options import Given, Json, Overwrite, pairs, with_rules
from stovsp.cli.output import print_frame, print_json

FeedPath = Annotated[Path, typer.Argument(metavar="FEED", help="A GTFS zip file or folder.")]
Schedules = Annotated[
    Path, typer.Argument(metavar="SCHEDULE", help="From `stovsp schedule`: a file or a folder.")
]
WholeSeason = Annotated[
    bool, typer.Option("--season", help="Use a schedule on every date that runs its trips.")
]
Until = Annotated[str | None, typer.Option(help="As --season, from --date to this.")]
_TODS_WORDS = (
    "Its TODS files have {pull_outs:,} pull-out(s), {pull_ins:,} pull-in(s), {empty_runs:,} empty "
    "run(s) and {charging_stops:,} charging stop(s), for {vehicles:,} vehicle(s)."
)
_REPLANNED_WORDS = {
    "trips_cancelled": "{trips_cancelled:,} cancelled trip(s) are taken off their schedule's date, "
    "and still run on any other.",
    "trips_leaving_late": "{trips_leaving_late:,} trip(s) that leave late keep their timetabled "
    "times, and {trips_overlapping:,} of them overlap an earlier trip of their block.",
}
_SEASON_WORDS = {
    "trips_kept": "{trips_kept:,} trips keep their trip_id on all their dates.",
    "trips_copied": "{trips_copied:,} copies of trips were made, for trips whose block or times "
    "differ between dates or that stand for runs of a frequency.",
    "services_added": "{services_added:,} service(s) were added, for the copies and for "
    "{trips_on_new_service:,} trips that keep their trip_id.",
    "blocks_renamed": "{blocks_renamed:,} block(s) have another id than in their schedule, to "
    "spare copies or to stay apart from other blocks.",
    "dates_without_schedule": "{dates_without_schedule:,} date(s) have no schedule, and keep their "
    "blocks.",
}


@with_rules
def import_gtfs(
    given: Given,
    feed: FeedPath,
    out: Annotated[Path, typer.Option(help="The day's folder; with --until, a folder of days.")],
    until: Annotated[str | None, typer.Option(help="Take every date from --date to this.")] = None,
    patterns: Annotated[
        bool, typer.Option("--patterns", help="One day for all dates that run the same trips.")
    ] = False,
    route: Annotated[list[str] | None, typer.Option(help="Keep this route: id or name.")] = None,
    agency: Annotated[list[str] | None, typer.Option(help="Keep this agency: id or name.")] = None,
    mode: Annotated[list[str] | None, typer.Option(help="Keep bus, tram, metro, rail…")] = None,
    terminal_metres: Annotated[float, typer.Option(help="Stops this near are one terminal.")] = 150,
    travel: Annotated[Path | None, typer.Option(help="Known empty runs: from,to,minutes.")] = None,
    depots: Annotated[
        Path | None,
        typer.Option(help="Garages: place,vehicles. A place is a stop, or has lat,lon."),
    ] = None,
    chargers: Annotated[Path | None, typer.Option(help="Chargers: place,kw,plugs.")] = None,
    vehicle_types: Annotated[
        Path | None, typer.Option(help="Types: vehicle_type,battery_kwh,kwh_per_km,reserve_kwh.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Make the day of --date from a feed. Empty runs go at 30 km/h with a detour of 1.3."""
    rules = dict(given.rules)
    date, _, last = rules.pop("date", "").partition("..")
    if not date:
        raise stovsp.InputError("name the day to import, such as --date 2025-05-22")
    found = stovsp.import_gtfs(
        feed, date, until or last or None, routes=route or (), agencies=agency or (),
        modes=mode or (), terminal_metres=terminal_metres, travel=travel, rules=rules, out=out,
        overwrite=overwrite, patterns=patterns, depots=depots, chargers=chargers,
        vehicle_types=vehicle_types, **given.reading,
    )  # fmt: skip
    if as_json:
        return print_json({"days": found.summary, "notes": found.notes})
    frame = found.to_frame()
    if patterns:
        frame = frame.assign(dates=frame["dates"].map(len), on=frame["dates"].map(_in_words))
    print_frame(frame)
    return print(
        f"Wrote {out}. The current fleet is the fewest vehicles that run the blocks whole."
    )


def _in_words(texts: list[str]) -> str:
    """A few dates in full, or else their weekdays and the last of them. --json lists them all."""
    if len(texts) < 4:
        return ", ".join(texts)
    dates = sorted(map(datetime.date.fromisoformat, texts), key=datetime.date.weekday)
    return f"{' '.join(dict.fromkeys(f'{date:%a}' for date in dates))}, until {texts[-1]}"


def export_gtfs(
    feed: FeedPath,
    schedule: Schedules,
    out: Annotated[Path, typer.Option(help="The new feed, a zip file.")],
    more: Annotated[list[Path] | None, typer.Argument(help="Further schedules.")] = None,
    date: Annotated[
        str | None, typer.Option(help="Default: the schedule's own. In a season, its first date.")
    ] = None,
    season: WholeSeason = False,
    until: Until = None,
    encoding: Annotated[str, typer.Option(help="How the input files are encoded.")] = "utf-8",
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="The header that a column has.")
    ] = None,
    date_order: Annotated[str | None, typer.Option(help="dmy or mdy, for 01/02/2025.")] = None,
    as_json: Json = False,
) -> None:
    """Write schedules into a feed as the blocks and times of a date or a season, and no other."""
    counts = stovsp.export_gtfs(
        feed, [schedule, *(more or ())], out, date=date, until=until, season=season,
        encoding=encoding, columns=pairs("column", column or ()), date_order=date_order,
    )  # fmt: skip
    return print_json(counts) if as_json else _print_export(counts, out, bool(season or until))


@with_rules
def export_tods(
    given: Given,
    feed: FeedPath,
    day: Annotated[Path, typer.Argument(metavar="DAY", help="The day, or a folder of days.")],
    schedule: Schedules,
    out: Annotated[Path, typer.Option(help="The new feed with its TODS files, a zip file.")],
    duties: Annotated[
        Path | None, typer.Option(help="The schedule's duties, to go with --work-rules.")
    ] = None,
    season: WholeSeason = False,
    until: Until = None,
    as_json: Json = False,
) -> None:
    """As `export gtfs`, with TODS files for empty runs, charging, vehicles and any duties."""
    rules = dict(given.rules)
    counts = stovsp.export_tods(
        feed, schedule, out, days=day, date=rules.pop("date", None), rules=rules, until=until,
        season=season, duties=duties, **given.reading,
    )  # fmt: skip
    return print_json(counts) if as_json else _print_export(counts, out, bool(season or until))


def _print_export(counts: dict[str, int], out: Path, season: bool) -> None:
    wrote = "Wrote {out}: {trips:,} trips in {blocks:,} blocks"
    if "patterns" not in counts:
        lines = [
            wrote + ". {trips_copied:,} trips were copied so that other dates stay as they were."
        ]
    else:
        lines = [wrote + ", for {patterns:,} pattern(s) on {dates:,} date(s)."]
        lines += [words for key, words in _SEASON_WORDS.items() if counts[key]]
        lines += ["No trip was copied."] * (not counts["trips_copied"])
        if not season and counts.keys().isdisjoint(_REPLANNED_WORDS):
            lines.append("Add --season for the other dates that run these trips.")
    lines += ["{trips_moved:,} trip(s) have new times."] * ("trips_moved" in counts)
    lines += [words for key, words in _REPLANNED_WORDS.items() if key in counts]
    lines += [_TODS_WORDS] * ("pull_outs" in counts)
    lines += ["run_events.txt has the drivers' duties: {duties:,}."] * ("duties" in counts)
    if "pull_outs" in counts and "trips_leaving_late" in counts:
        lines.append("These go by the timetable too, so some may overlap a trip that leaves late.")
    print("\n".join(lines).format(out=out, **counts))
