"""Commands that train a model and put it to the test."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import stovsp
from stovsp.cli.options import (
    CORES,
    DayPaths,
    Given,
    Json,
    ModelPath,
    Seed,
    WorkerCount,
    with_rules,
)
from stovsp.cli.output import print_json, print_table, progress_bar
from stovsp.report.words import differences_table, means_table, terms_table

if TYPE_CHECKING:
    from stovsp.policy.model import Model
    from stovsp.problem.day import Day


def read_days(paths: list[Path], model: "Model | None", given: Given) -> "list[Day]":
    from stovsp.api.inputs import as_days
    from stovsp.sources.table import Reading

    return as_days(paths, model, given.rules, Reading(**given.reading))


@with_rules
def train(
    given: Given,
    days: DayPaths,
    out: Annotated[Path, typer.Option(help="The model to write, as JSON.")],
    method: Annotated[str, typer.Option(help="cma.")] = "cma",
    lam: Annotated[
        float | None,
        typer.Option("--lambda", help="The noise λ. Default: chosen on validation days."),
    ] = None,
    budget: Annotated[
        int | None, typer.Option(help="Oracle calls. Default: about two minutes on two cores.")
    ] = None,
    score: Annotated[str | None, typer.Option(help="Train on outcomes, or on draws.")] = None,
    seed: Seed = 0,
    workers: WorkerCount = CORES,
    as_json: Json = False,
) -> None:
    """Learn arc weights from past days, and tune the baselines. Ctrl-C keeps the best so far."""
    read = read_days(days, None, given)
    try:
        with progress_bar() as progress:
            model = stovsp.train(
                read, out=out, method=method, lam=lam, budget=budget, score=score,
                seed=seed, workers=workers, progress=progress,
            )  # fmt: skip
    except KeyboardInterrupt as stop:
        print(f"interrupted: {str(stop) or 'no model was written'}", file=sys.stderr)
        raise
    if as_json:
        return print_json(
            model.model_dump(mode="json", include={"training", "baselines"}) | {"out": out}
        )
    _print_training(model)
    return print(f"Wrote {out}")


def _print_training(model: "Model") -> None:
    record, tuned = model.training, model.baselines
    length = float(model.weights @ model.weights) ** 0.5
    print(f"Trained on {len(record.days)} day(s), scored on {record.scored_on}.")
    if model.delay_model:
        print(f"The delay model was fitted to {model.delay_model.observations:,} own delays.")
    tried = ", ".join(f"{cost:.3f} at {lam:g}" for lam, cost in record.validation)
    print(f"λ = {record.lam:g} (λ/|w| = {record.lam / (length or 1):.3g}).", end=" ")
    print(f"Validation cost per task: {tried}." if tried else "")
    print(
        f"Tuned baselines: buffer {tuned.buffer_minutes:.3g} minutes at {tuned.buffer_cost:.3g}, "
        f"decay {tuned.decay_cost:.4g}·exp(−idle/{tuned.decay_minutes:.3g}), "
        f"percentile {tuned.percentile:g}."
    )
    if record.error_terms:
        print("\nError terms on the validation split (optimistic: those days also chose λ):")
        print_table(*terms_table(record.error_terms))
        print()


@with_rules
def compare(
    given: Given,
    days: DayPaths,
    model: ModelPath = None,
    policy: Annotated[
        list[str] | None, typer.Option(help="Repeat for each; the first is set against the rest.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write a .csv or .xlsx file.")] = None,
    seed: Seed = 0,
    workers: WorkerCount = CORES,
    as_json: Json = False,
) -> None:
    """Compare policies on the same days and scenarios, with differences paired by day."""
    from stovsp.study.comparison import COMPARED

    trained = stovsp.read_model(model) if model else None
    read = read_days(days, trained, given)
    result = stovsp.compare(read, trained, policy or (), seed=seed, workers=workers)
    if not result.sections:
        raise stovsp.NoSolutionError(result.scores[0].fault)
    if out:
        result.save(out)
    if as_json:
        return print_json(result.to_dict())
    for section in result.sections:
        print(f"Scored on {section.heading}. Means per day:")
        print_table(*means_table(section))
        for figure in COMPARED if section.differences else ():
            print()
            print_table(*differences_table(section, figure))
        print()
    return print("\n".join(result.notes))
