"""`stovsp replan`."""

import textwrap
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import stovsp
from stovsp.cli.options import DayPath, Given, Json, ModelPath, Seed, settings_options, with_rules
from stovsp.cli.output import print_json, print_table
from stovsp.cli.schedules import check_outputs
from stovsp.problem.operations import OF_REPLAN, Operations

if TYPE_CHECKING:
    from stovsp.api.replans import Replan
    from stovsp.dispatch.replanning.replan import Replanned

_SHOWN = 30  # rows of a table
_CHANGES = 10
_WIDTH = 120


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
    _print_replan(plan)
    return print(f"Wrote {' and '.join(map(str, outputs))}")


def _print_replan(plan: "Replan") -> None:
    from stovsp.report.replans import orders, words

    found, sides = plan.found, plan.figures
    print(words.title(found))
    for line in filter(None, (words.finding(found, sides), words.what_gets_worse(sides))):
        print(textwrap.fill(line, _WIDTH))
    if found.orders:
        _print_orders(found)
    header, rows = orders.dropped_rows(found)
    if rows:
        print("\nTasks that will not run:")
        print_table(*_fitted(header, rows[:_SHOWN]))
        _print_rest(len(rows) - _SHOWN, "more task")
    print()
    print_table(*words.figures_table(sides))
    print()
    for note in words.notes(found, plan.policy, sides):
        print(textwrap.fill(note, _WIDTH))


def _print_orders(found: "Replanned") -> None:
    from stovsp.report.replans import orders, words

    changes = orders.changes_of(found)
    shown = changes[:_CHANGES]
    print(f"\n{words.how_to_give(found)}")
    # A long change must not crowd out the first orders of the next, which may be as urgent.
    each = len(found.orders) if len(found.orders) <= _SHOWN else max(_SHOWN // len(shown), 4)
    for change in shown:
        print(f"\n{change.heading}")
        print_table(*_fitted(*orders.brief_table(found, change.orders[:each])))
        _print_rest(len(change.orders) - each, "later order")
    if len(changes) > len(shown):
        print(f"\nChange {len(shown) + 1} is to be decided {changes[len(shown)].deadline}.")
        _print_rest(len(changes) - len(shown), "more change")
    if finishes := orders.early_finishes(found):
        print("\n" + textwrap.fill(f"Ending early: {'; '.join(finishes[:_CHANGES])}.", _WIDTH))
        _print_rest(len(finishes) - _CHANGES, "more vehicle")


def _print_rest(count: int, noun: str) -> None:
    from stovsp.report.words import counted

    if count > 0:
        print(f"  … and {counted(count, noun)}: see the page that --report writes")


def _fitted(header: list[str], rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """Names of places are cut short, and then columns go. An id is no use unless it is whole."""
    columns = {name: [row[i] for row in rows] for i, name in enumerate(header)}

    def too_wide() -> bool:
        return sum(2 + max(map(len, [name, *cells])) for name, cells in columns.items()) > _WIDTH

    for longest, name in product((30, 22, 16), ("to", "from")):
        if name in columns and too_wide():
            columns[name] = [
                cell if len(cell) <= longest else cell[: longest - 1] + "…"
                for cell in columns[name]
            ]
    for name in ("after", "to", "route"):
        if too_wide():
            columns.pop(name, None)
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
