"""`stovsp duties`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import stovsp
from stovsp.cli.options import DayPath, Given, Json, ModelPath, Seed, with_rules
from stovsp.cli.output import print_json, print_table, progress_bar
from stovsp.cli.schedules import check_outputs

if TYPE_CHECKING:
    from stovsp.api.duties import DutyPlan

_SHOWN = 30  # breaches


@with_rules
def duties(
    given: Given,
    day: DayPath,
    blocks: Annotated[
        Path | None, typer.Argument(metavar="[SCHEDULE]", help="By default, today's blocks.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The duties, as .csv or .xlsx.")] = None,
    report: Annotated[Path | None, typer.Option(help="Also write this .html page.")] = None,
    model: ModelPath = None,
    check: Annotated[
        Path | None, typer.Option(help="Score these duties, and list the rules that they break.")
    ] = None,
    start: Annotated[Path | None, typer.Option(help="Improve on these duties.")] = None,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds for the search: 60, unless --effort is given.")
    ] = None,
    effort: Annotated[
        float | None, typer.Option(help="A fixed amount of search, such as 20, which repeats.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Cut blocks into drivers' duties that keep the --work-rules, or check your own duties."""
    if out is None and check is None and report is None:
        raise stovsp.InputError("give --out for the duties, or --check with duties of your own")
    outputs = check_outputs(out, report)
    with progress_bar() as progress:
        plan = stovsp.duties(
            day,
            blocks,
            model=model,
            check=check,
            start=start,
            rules=given.rules,
            time_limit=time_limit,
            effort=effort,
            seed=seed,
            progress=progress,
            **given.reading,
        )
    for path in outputs:
        plan.save(path)
    if as_json:
        print_json(plan.to_dict() | {"out": out})
    else:
        _print_duties(plan)
        if outputs:
            print(f"Wrote {' and '.join(map(str, outputs))}")
    if plan.ended_by == "interrupt":
        raise KeyboardInterrupt


def _print_duties(plan: "DutyPlan") -> None:
    from stovsp.report.duties import words

    print(words.finding(plan.day.name, plan.figures))
    print_table(["", ""], words.figure_rows(plan.figures))
    if plan.duties.found:
        print(words.search_note(plan.duties))
    breaches = plan.breaches
    print(f"{len(breaches):,} breach(es) of the rules:" if len(breaches) else "No rule is broken.")
    for row in breaches.head(_SHOWN).itertuples():
        print(f"  {row.breach} ({row.rule})")
    if len(breaches) > _SHOWN:
        print(f"  … and {len(breaches) - _SHOWN:,} more: see --json, or --out as .xlsx")
    if day := plan.on_the_day:
        print(f"\n{words.basis(day)}")
        print_table(["", "mean", "95% interval"], words.rows_on_the_day(day))
        print(" ".join(words.notes_on_the_day(day)))
