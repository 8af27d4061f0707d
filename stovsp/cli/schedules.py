"""Commands that make and score schedules."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import stovsp
from stovsp.cli.options import DayPath, Given, Json, ModelPath, Seed, with_operations, with_rules
from stovsp.cli.output import print_json, print_table
from stovsp.cli.season import is_season, schedule_season
from stovsp.problem.resources import OF_PRACTICES
from stovsp.report.contrast import contrast_in_words, contrast_table, worth_in_words
from stovsp.report.words import ONLY_DELAYS, rules_in_words
from stovsp.study.figures import FIGURES

if TYPE_CHECKING:
    from stovsp.api.evaluations import Evaluation
    from stovsp.problem.limits import Breach

_FOR_A_BAND = 20  # scenarios
_BREACHES_SHOWN = 10  # of each rule; --json has them all


@with_rules
def schedule(
    given: Given,
    day: DayPath,
    out: Annotated[Path, typer.Option(help="A .csv or .xlsx; for several days, a folder.")],
    model: ModelPath = None,
    policy: Annotated[
        str | None,
        typer.Option(
            help="learned (the default with a model), deterministic (without), buffer, decay, "
            "percentile, expected-delay, even, current, exact, or search (the default with "
            "--no-worse)."
        ),
    ] = None,
    polish: Annotated[
        bool, typer.Option("--polish", help="Improve it on its simulated cost.")
    ] = False,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds for any search (60), or for the oracle.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write this .html page.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Make one day's schedule, or one for each distinct day of a folder."""
    from stovsp.policy.planner import OPERATORS
    from stovsp.report.routes import routes_in_words

    if is_season(day, out):
        schedule_season(given, day, out, model, policy, polish, time_limit, report, seed, as_json)
        return
    outputs = check_outputs(out, report)
    trained = stovsp.read_model(model) if model else None
    read = stovsp.read_day(day, model=trained, rules=given.rules, **given.reading)
    plan = stovsp.schedule(read, trained, policy, polish=polish, time_limit=time_limit, seed=seed)
    expected, rules = stovsp.evaluate(plan.day, plan), plan.day.rules.in_force()
    if plan.lower_bound is not None:
        gap = max(expected.figures["cost"] / (plan.lower_bound or 1) - 1, 0)
        expected.figures.update(lower_bound=plan.lower_bound, gap=gap)
    if plan.least_delay is not None:
        expected.figures["least_delay"] = plan.least_delay
    if trained and plan.day.rules.holds_today and plan.policy not in OPERATORS:
        expected.notes.append(ONLY_DELAYS)
    for path in outputs:
        plan.save(path)
    contrast = plan.against_today if plan.policy not in OPERATORS or plan.day.leeway.any else None
    if as_json:
        more = {
            "policy": plan.policy,
            "stages": plan.stages,
            "worth": plan.worth,
            "rules": rules,
            "out": out,
        }
        more |= {"needed_shifts": plan.needed_shifts} if plan.day.leeway.any else {}
        print_json(expected.to_dict() | more | {"against_today": contrast and contrast.to_dict()})
    else:
        print(f"Planned with the policy '{plan.policy}'. Rules in force: {rules_in_words(rules)}")
        _print_evaluation(expected)
        if contrast:
            print(f"\nAgainst today, on {contrast.scored_on} ({contrast.scenarios:,} scenario(s)):")
            print_table(*contrast_table(contrast))
            print(" ".join(contrast_in_words(contrast)))
            if worth := worth_in_words(plan.worth):
                print(worth)
            if by_route := routes_in_words(contrast):
                print(" ".join(by_route))
        if needed := [f"{task} ({by:+})" for task, by in plan.needed_shifts.items()]:
            listed = ", ".join(needed[:_BREACHES_SHOWN]) + ", …" * bool(needed[_BREACHES_SHOWN:])
            print(f"These blocks are possible only as {len(needed):,} task(s) move: {listed}.")
        print(f"Wrote {' and '.join(map(str, outputs))}")
    if plan.interrupted:
        raise KeyboardInterrupt


@with_rules
@with_operations
def evaluate(
    given: Given,
    operations: dict[str, Any],
    day: DayPath,
    blocks: Annotated[Path, typer.Argument(metavar="SCHEDULE", help="With vehicle and task_id.")],
    model: ModelPath = None,
    engine: Annotated[str, typer.Option(help="kernel or simpy. They agree.")] = "kernel",
    lower_bound: Annotated[
        bool, typer.Option("--lower-bound", help="Also prove a cost that no schedule beats.")
    ] = False,
    time_limit: Annotated[float, typer.Option(help="Seconds for the lower bound.")] = 30,
    events: Annotated[Path | None, typer.Option(help="Write the simulator's log here.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Score a schedule, and list the rules that it breaks."""
    from stovsp.api.inputs import as_day
    from stovsp.problem.operations import Operations
    from stovsp.report.costs import cost_in_words
    from stovsp.sources.files.schedule_files import read_schedule
    from stovsp.sources.files.table import Reading
    from stovsp.sources.files.writer import write_tables
    from stovsp.study.prices import prices_of

    check_outputs(events, None)
    trained, reading = stovsp.read_model(model) if model else None, Reading(**given.reading)
    read = as_day(day, trained, given.rules, reading)
    scheduled = read_schedule(blocks, reading, read)
    reading.check_columns()
    result = stovsp.evaluate(
        read, scheduled, trained,
        engine=engine, operations=operations, lower_bound=lower_bound, time_limit=time_limit,
        events=bool(events), seed=seed,
    )  # fmt: skip
    if events:
        write_tables(events, {"events": result.events})
    if as_json:
        return print_json(result.to_dict())
    _print_evaluation(result)
    return print(cost_in_words([prices_of(read, Operations.parse(operations, "operations"))]))


def check_outputs(out: Path | None, report: Path | None) -> list[Path]:
    """Those that are asked for, once it is sure that they can be written."""
    from stovsp.sources.files.writer import check_writable

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise stovsp.InputError(f"--report {report}: should end in .html")
    outputs = [path for path in (out, report) if path]
    for path in outputs:
        check_writable(path)
    return outputs


def _print_evaluation(result: "Evaluation") -> None:
    print(f"{result.day}, scored on {result.scored_on} ({result.scenarios:,} scenario(s)):")
    rows = []
    for name, figure in FIGURES.items():
        # The practices mean little but beside today's, where those that differ are listed.
        if name in result.figures and name not in OF_PRACTICES:
            spread = result.intervals.get(name)
            interval = (
                f"(95%: {spread.interval(figure.form)})"
                if spread and spread.low is not None
                else ""
            )
            rows.append((figure.label, figure.text(result.figures[name]), interval))
    print_table((), rows)
    if result.scenarios >= _FOR_A_BAND:
        low, _, high = result.percentiles["knock_on_minutes"].values()
        print(f"In nine scenarios of ten, the day has {low:,.0f} to {high:,.0f} knock-on minutes.")
    if result.unobserved:
        print(f"{result.unobserved:,} unobserved task(s) are left out of lateness and punctuality.")
    if result.shortfall:
        print(result.shortfall)
    if result.breaches:
        print(f"{len(result.breaches)} breach(es) of the rules:")
    elif not result.shortfall:
        print("No rule is broken.")
    print_breaches(result.breaches)
    print(" ".join(result.notes))


def print_breaches(breaches: "list[Breach]") -> None:
    for rule in dict.fromkeys(breach.rule for breach in breaches):
        details = [breach.detail for breach in breaches if breach.rule == rule]
        for detail in details[:_BREACHES_SHOWN]:
            print(f"  {rule}: {detail}")
        if len(details) > _BREACHES_SHOWN:
            print(f"  {rule}: and {len(details) - _BREACHES_SHOWN} more, listed by --json")
