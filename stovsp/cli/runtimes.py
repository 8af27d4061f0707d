"""`stovsp runtimes`."""

from pathlib import Path
from typing import Annotated

import typer

import stovsp
from stovsp.cli.models import read_days
from stovsp.cli.options import DayPaths, Given, Json, with_rules
from stovsp.cli.output import print_json, print_table
from stovsp.cli.schedules import check_outputs


@with_rules
def runtimes(
    given: Given,
    days: DayPaths,
    on_time: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of trips that should be on time.")
    ] = 0.9,
    out: Annotated[Path | None, typer.Option(help="The table to write: .csv or .xlsx.")] = None,
    report: Annotated[Path | None, typer.Option(help="Also write this .html page.")] = None,
    check_from: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Check from this date on. Default: the last third."),
    ] = None,
    only: Annotated[
        str | None, typer.Option(help="Use only weekdays, saturdays, sundays or weekends.")
    ] = None,
    as_json: Json = False,
) -> None:
    """From history, advise running times and layovers that would meet an on-time target."""
    from stovsp.report.runtimes import words
    from stovsp.sources.files.times import parse_date

    order = given.reading["date_order"]
    start = None if check_from is None else parse_date(check_from, "--check-from", order)
    outputs = check_outputs(out, report)
    found = stovsp.runtimes(read_days(days, None, given), on_time, check_from=start, only=only)
    for path in outputs:
        found.save(path)
    if as_json:
        return print_json(found.to_dict() | {"out": out, "report": report})
    print("\n".join(found.summary))
    review = found.review
    if not (short := words.most_short(review.bands, review.target, 5)).empty:
        print("\nWhere time is most short, in minutes:")
        print_table(*words.short_table(short))
        for note in words.starred(short):
            print(f"  {note}")
    if review.check:
        print()
        print_table(*words.check_table(review.check, review.target))
    if review.cost:
        print()
        print_table(*words.cost_table(review.cost))
    if outputs:
        print(f"\nWrote {' and '.join(map(str, outputs))}")
    return None
