"""Commands for GTFS feeds."""

from pathlib import Path
from typing import Annotated

import typer

import stovsp
from stovsp.cli.options import Given, Json, Overwrite, with_rules
from stovsp.cli.output import print_frame, print_json

FeedPath = Annotated[Path, typer.Argument(metavar="FEED", help="A GTFS zip file or folder.")]


@with_rules
def import_gtfs(
    given: Given,
    feed: FeedPath,
    out: Annotated[Path, typer.Option(help="The day's folder; with --until, a folder of days.")],
    until: Annotated[str | None, typer.Option(help="Take every date from --date to this.")] = None,
    route: Annotated[list[str] | None, typer.Option(help="Keep this route: id or name.")] = None,
    agency: Annotated[list[str] | None, typer.Option(help="Keep this agency: id or name.")] = None,
    mode: Annotated[list[str] | None, typer.Option(help="Keep bus, tram, metro, rail…")] = None,
    terminal_metres: Annotated[float, typer.Option(help="Stops this near are one terminal.")] = 150,
    travel: Annotated[Path | None, typer.Option(help="Known empty runs: from,to,minutes.")] = None,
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
        overwrite=overwrite, **given.reading,
    )  # fmt: skip
    if as_json:
        return print_json({"days": found.summary, "notes": found.notes})
    print_frame(found.to_frame())
    return print(
        f"Wrote {out}. The current fleet is the fewest vehicles that run the blocks whole."
    )


def export_gtfs(
    feed: FeedPath,
    schedule: Annotated[Path, typer.Argument(metavar="SCHEDULE", help="From `stovsp schedule`.")],
    out: Annotated[Path, typer.Option(help="The new feed, a zip file.")],
    date: Annotated[str | None, typer.Option(help="Default: the schedule's own date.")] = None,
    encoding: Annotated[str, typer.Option(help="How the input files are encoded.")] = "utf-8",
    date_order: Annotated[str | None, typer.Option(help="dmy or mdy, for 01/02/2025.")] = None,
    as_json: Json = False,
) -> None:
    """Write a schedule into a feed as one date's block_ids. Other dates keep their blocks."""
    counts = stovsp.export_gtfs(
        feed, schedule, out, date=date, encoding=encoding, date_order=date_order
    )
    if as_json:
        return print_json(counts)
    return print(
        f"Wrote {out}: {counts['trips']:,} trips in {counts['blocks']:,} blocks. "
        f"{counts['trips_copied']:,} trips were copied so that other dates stay as they were."
    )
