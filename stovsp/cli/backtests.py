"""`stovsp backtest`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import stovsp
from stovsp.cli.models import read_days
from stovsp.cli.options import (
    CORES,
    Cluster,
    DayPaths,
    Given,
    Json,
    Seed,
    WorkerCount,
    with_operations,
    with_rules,
)
from stovsp.cli.output import print_json, progress_bar


@with_rules
@with_operations
def backtest(
    given: Given,
    operations: dict[str, Any],
    days: DayPaths,
    start: Annotated[str, typer.Option("--from", metavar="DATE", help="The first date to test.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where results and saved work go.")],
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last date to test. Default: the last.")
    ] = None,
    refit_every: Annotated[
        int, typer.Option(metavar="DAYS", help="Calendar days for which one model serves.")
    ] = 14,
    window: Annotated[
        int | None,
        typer.Option(metavar="DAYS", help="Calendar days that a refit learns from. Default: all."),
    ] = None,
    policy: Annotated[
        list[str] | None, typer.Option(help="Repeat for each; the first is set against the rest.")
    ] = None,
    budget: Annotated[int | None, typer.Option(help="Oracle calls for each refit.")] = None,
    time_limit: Annotated[float | None, typer.Option(help="Seconds for each search.")] = None,
    use_context: Annotated[
        list[str] | None, typer.Option(help="A task column or [context] entry to learn from.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a back-test made with other settings.")
    ] = False,
    name: Annotated[
        str | None, typer.Option(help="Whose records these are, for the page's title.")
    ] = None,
    seed: Seed = 0,
    workers: WorkerCount = CORES,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Plan past days with models of earlier days only, and replay them. A stopped run resumes."""
    from stovsp.api.inputs import whose
    from stovsp.sources.files.times import parse_date

    order = given.reading["date_order"]
    first = parse_date(start, "--from", order)
    last = None if until is None else parse_date(until, "--until", order)
    try:
        with progress_bar(to_the_end=True) as progress:
            progress("reading days", 0)
            read = read_days(days, None, given)
            result = stovsp.backtest(
                read, first, out, until=last, refit_every=refit_every,
                window=window, policies=policy or (), budget=budget, time_limit=time_limit,
                context=use_context or (), overwrite=overwrite, operations=operations,
                name=name or whose(days, read),
                seed=seed, workers=workers, cluster=cluster, progress=progress,
            )  # fmt: skip
    except KeyboardInterrupt:
        print("interrupted: the same command goes on from here", file=sys.stderr)
        raise
    if as_json:
        return print_json(result.summary | {"report": result.report})
    print("\n".join(result.summary["finding"]))
    return print(result.report.resolve())
