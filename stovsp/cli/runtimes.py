"""`stovsp runtimes`."""

from pathlib import Path
from typing import Annotated

import typer

import stovsp
from stovsp.cli.models import read_days
from stovsp.cli.options import DayPaths, Given, Json, Overwrite, with_rules
from stovsp.cli.output import print_json, print_table
from stovsp.cli.schedules import check_outputs


@with_rules
def runtimes(
    given: Given,
    days: DayPaths,
    *,
    timetable: Annotated[
        Path | None,
        typer.Option(metavar="DAY", help="The day to advise on. Default: one of DAYS."),
    ] = None,
    out_day: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write that day with the advised times.")
    ] = None,
    overwrite: Overwrite = False,
    early_minutes: Annotated[
        float | None,
        typer.Option(help="Most minutes early that count as on time. Default: as for late."),
    ] = None,
    add_minutes: Annotated[
        float | None, typer.Option(help="Most minutes that a day's running times may grow by.")
    ] = None,
    on_time: Annotated[
        float, typer.Option(metavar="SHARE", help="Also say what this share on time would need.")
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
    name: Annotated[
        str | None, typer.Option(help="Whose records these are, for the page's title.")
    ] = None,
    as_json: Json = False,
) -> None:
    """From history, advise running times that put more trips on time with today's vehicles."""
    from stovsp.api.inputs import whose
    from stovsp.report.runtimes import fitted, words
    from stovsp.sources.files.times import parse_date

    order = given.reading["date_order"]
    start = None if check_from is None else parse_date(check_from, "--check-from", order)
    outputs = check_outputs(out, report)
    read = read_days(days, None, given)
    found = stovsp.runtimes(
        read,
        on_time,
        check_from=start,
        only=only,
        timetable=None
        if timetable is None
        else stovsp.read_day(timetable, rules=given.rules, **given.reading),
        early_minutes=early_minutes,
        add_minutes=add_minutes,
        name=name or whose(days, read),
    )
    if out_day:
        found.save_day(out_day, overwrite)
    for path in outputs:
        found.save(path)
    if as_json:
        return print_json(found.to_dict() | {"out": out, "report": report, "out_day": out_day})
    review = found.review
    print("\n".join(fitted.finding(review)))
    if review.fit.change.any():
        print()
        print_table(*fitted.lines_table(review, 5))
    print("", *words.finding(review), sep="\n")
    if not (short := words.most_short(review.bands, review.target, 5)).empty:
        print("\nWhere time is most short, in minutes:")
        print_table(*words.short_table(short))
        for note in words.starred(short):
            print(f"  {note}")
    if written := [str(path) for path in (out_day, *outputs) if path]:
        print(f"\nWrote {' and '.join(written)}")
    return None
