"""Commands that make and score schedules."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import stovsp
from stovsp.cli.options import DayPath, Given, Json, ModelPath, Seed, with_rules
from stovsp.cli.output import print_json, print_table
from stovsp.report.words import FIGURES, rules_in_words

if TYPE_CHECKING:
    from stovsp.api.schedules import Evaluation

_BREACHES_SHOWN = 10  # of each rule; --json has them all


@with_rules
def schedule(
    given: Given,
    day: DayPath,
    out: Annotated[Path, typer.Option(help="The schedule to write: .csv or .xlsx.")],
    model: ModelPath = None,
    policy: Annotated[
        str | None,
        typer.Option(
            help="learned (the default with a model), deterministic (without), buffer, decay, "
            "percentile, expected-delay or current."
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write this .html page.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Make one day's schedule."""
    from stovsp.sources.writer import check_writable

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise stovsp.InputError(f"--report {report}: should end in .html")
    outputs = [out, *([report] if report else [])]
    trained = stovsp.read_model(model) if model else None
    read = stovsp.read_day(day, model=trained, rules=given.rules, **given.reading)
    for path in outputs:
        check_writable(path)
    plan = stovsp.schedule(read, trained, policy, seed=seed)
    expected, rules = stovsp.evaluate(plan.day, plan), plan.day.rules.in_force()
    for path in outputs:
        plan.save(path)
    if as_json:
        return print_json(expected.to_dict() | {"policy": plan.policy, "rules": rules, "out": out})
    print(f"Planned with the policy '{plan.policy}'. Rules in force: {rules_in_words(rules)}")
    _print_evaluation(expected)
    return print(f"Wrote {' and '.join(map(str, outputs))}")


@with_rules
def evaluate(
    given: Given,
    day: DayPath,
    blocks: Annotated[Path, typer.Argument(metavar="SCHEDULE", help="With vehicle and task_id.")],
    model: ModelPath = None,
    engine: Annotated[str, typer.Option(help="kernel or simpy. They agree.")] = "kernel",
    lower_bound: Annotated[
        bool, typer.Option("--lower-bound", help="Also prove a cost that no schedule beats.")
    ] = False,
    events: Annotated[Path | None, typer.Option(help="Write the simulator's log here.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Score a schedule, and list the rules that it breaks."""
    from stovsp.sources.schedule_files import read_schedule
    from stovsp.sources.table import Reading
    from stovsp.sources.writer import write_tables

    trained = stovsp.read_model(model) if model else None
    read = stovsp.read_day(day, model=trained, rules=given.rules, **given.reading)
    result = stovsp.evaluate(
        read, read_schedule(blocks, Reading(**given.reading), read), trained,
        engine=engine, lower_bound=lower_bound, events=bool(events), seed=seed,
    )  # fmt: skip
    if events:
        write_tables(events, {"events": result.events})
    return print_json(result.to_dict()) if as_json else _print_evaluation(result)


def _print_evaluation(result: "Evaluation") -> None:
    print(f"{result.day}, scored on {result.scored_on} ({result.scenarios:,} scenario(s)):")
    rows = []
    for name, (label, form) in FIGURES.items():
        if name in result.figures:
            spread = result.intervals.get(name)
            interval = (
                f"(95%: {spread.interval(form)})" if spread and spread.low is not None else ""
            )
            rows.append((label, f"{result.figures[name]:{form}}", interval))
    print_table((), rows)
    if result.unobserved:
        print(f"{result.unobserved:,} unobserved task(s) are left out of lateness and punctuality.")
    print(
        f"{len(result.breaches)} breach(es) of the rules:"
        if result.breaches
        else "No rule is broken."
    )
    for rule in dict.fromkeys(breach.rule for breach in result.breaches):
        details = [breach.detail for breach in result.breaches if breach.rule == rule]
        for detail in details[:_BREACHES_SHOWN]:
            print(f"  {rule}: {detail}")
        if len(details) > _BREACHES_SHOWN:
            print(f"  {rule}: and {len(details) - _BREACHES_SHOWN} more, listed by --json")
    print(" ".join(result.notes))
