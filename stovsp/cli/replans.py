"""`stovsp replan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import stovsp
from stovsp.cli.options import DayPath, Given, Json, ModelPath, Seed, settings_options, with_rules
from stovsp.cli.output import print_frame, print_json, print_table
from stovsp.cli.schedules import check_outputs
from stovsp.problem.operations import OF_REPLAN, Operations

_SHOWN = 30  # rows of a table


@with_rules
@settings_options(Operations, "operations", only=OF_REPLAN)
def replan(
    given: Given,
    operations: dict[str, Any],
    day: DayPath,
    blocks: Annotated[Path, typer.Argument(metavar="SCHEDULE", help="The plan now in force.")],
    at: Annotated[str, typer.Option(metavar="TIME", help="Now, as 7:30, or '7:30 SEA'.")],
    out: Annotated[Path, typer.Option(help="The new schedule, as .csv or .xlsx.")],
    status: Annotated[
        Path | None, typer.Option(help="What has happened: a table, or a GTFS-Realtime file.")
    ] = None,
    feed: Annotated[Path | None, typer.Option(help="The GTFS feed of a real-time file.")] = None,
    out_of_service: Annotated[
        list[str] | None, typer.Option(metavar="VEHICLE", help="As V03, or 'V03 until 9:30'.")
    ] = None,
    stress: Annotated[
        list[str] | None, typer.Option(help="A closed road, as 'route=12 hours=7-9 minutes=10'.")
    ] = None,
    model: ModelPath = None,
    report: Annotated[Path | None, typer.Option(help="Also write this .html page.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Plan the rest of the day again with few changes, and list the orders to give."""
    from stovsp.report.replans import words

    outputs = check_outputs(out, report)
    plan = stovsp.replan(
        day,
        blocks,
        at,
        status,
        model,
        given.rules,
        out_of_service=out_of_service or (),
        stress=stress or (),
        operations=operations,
        feed=feed,
        seed=seed,
        **given.reading,
    )
    for path in outputs:
        plan.save(path)
    if as_json:
        return print_json(plan.to_dict() | {"out": out})
    print(words.finding(plan.found))
    for title, table in (("Orders", plan.orders), ("Tasks that do not run", plan.dropped)):
        if len(table):
            print(f"\n{title}:")
            print_frame(table.head(_SHOWN).loc[:, table.astype(bool).any()])
        if len(table) > _SHOWN:
            print(f"  and {len(table) - _SHOWN:,} more, in --report, --json or an .xlsx file")
    print()
    print_table(*words.figures_table(plan.figures))
    print(" ".join(words.notes(plan.found, plan.policy)))
    return print(f"Wrote {' and '.join(map(str, outputs))}")
