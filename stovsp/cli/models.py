"""Commands that train a model and put it to the test."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import stovsp
from stovsp.cli.options import (
    CORES,
    Cluster,
    DayPaths,
    Given,
    Json,
    ModelPath,
    Seed,
    WorkerCount,
    with_operations,
    with_rules,
)
from stovsp.cli.output import print_json, print_table, progress_bar
from stovsp.cli.schedules import check_outputs
from stovsp.report.bound.words import (
    certificate_in_words,
    dispatchers_in_words,
    gap_in_words,
    guarantee_in_words,
    split_in_words,
    terms_table,
    theory_table,
    verdict_in_words,
)

if TYPE_CHECKING:
    from stovsp.policy.model import Model
    from stovsp.problem.day import Day
    from stovsp.sources.files.table import Reading


Confidence = Annotated[float, typer.Option(help="The level at which each claim must hold.")]
CertificateName = Annotated[str, typer.Option(help="betting, bernstein, or student (approximate).")]


def read_days(paths: list[Path], model: "Model | None", given: Given) -> "list[Day]":
    from stovsp.api.inputs import as_days
    from stovsp.sources.files.table import Reading

    reading = Reading(**given.reading)
    days = as_days(paths, model, given.rules, reading)
    reading.check_columns()
    return days


@with_rules
@with_operations
def train(
    given: Given,
    operations: dict[str, Any],
    days: DayPaths,
    out: Annotated[Path, typer.Option(help="The model to write, as JSON.")],
    method: Annotated[
        str,
        typer.Option(
            help="cma, gradient, ksos, imitation, or delays to fit those alone, in seconds."
        ),
    ] = "cma",
    lam: Annotated[
        float | None,
        typer.Option("--lambda", help="The noise λ. Default: chosen on validation days."),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(help="Oracle calls in all. Default: a few minutes on two cores."),
    ] = None,
    score: Annotated[str | None, typer.Option(help="Train on outcomes, or on draws.")] = None,
    use_context: Annotated[
        list[str] | None, typer.Option(help="A task column or [context] entry to learn from.")
    ] = None,
    imitate: Annotated[
        str | None,
        typer.Option(help="A policy, a schedule, or a folder with DAY.csv for each day."),
    ] = None,
    require: Annotated[
        list[str] | None, typer.Option(help="Such as 'on_time_share >= 0.9'. Repeat for several.")
    ] = None,
    confidence: Confidence = 0.95,
    certificate: CertificateName = "betting",
    engine: Annotated[str, typer.Option(help="kernel, or simpy as a black box.")] = "kernel",
    cluster: Cluster = None,
    seed: Seed = 0,
    workers: WorkerCount = CORES,
    as_json: Json = False,
) -> None:
    """Learn a model from past days, and tune the baselines. Ctrl-C keeps the best so far."""
    from stovsp.api.inputs import as_days
    from stovsp.sources.files.table import Reading

    reading = Reading(**given.reading)
    try:
        with progress_bar(to_the_end=True) as progress:
            progress("reading days", 0)
            read = as_days(days, None, given.rules, reading)
            teacher = imitate and _teacher(imitate, read, reading)
            reading.check_columns()
            model = stovsp.train(
                read, out=out, method=method, lam=lam, budget=budget, score=score,
                context=use_context or (), imitate=teacher,
                require=require or (), confidence=confidence, certificate=certificate,
                engine=engine, operations=operations, cluster=cluster,
                seed=seed, workers=workers, progress=progress,
            )  # fmt: skip
    except KeyboardInterrupt as stop:
        print(f"interrupted: {str(stop) or 'no model was written'}", file=sys.stderr)
        raise
    if as_json:
        return print_json(
            model.model_dump(mode="json", include={"training", "baselines", "dispatchers"})
            | {"out": out}
        )
    _print_training(model)
    if model.dispatchers:
        print(dispatchers_in_words(model.dispatchers))
    print(f"Wrote {out}")
    if model.only_delays:
        return print("It has no trained weights, which --no-worse and --like-today do not need.")
    record, held = model.training, any(day.rules.holds_today for day in read)
    return print(verdict_in_words(record.verdict, len(record.days), held, record.in_parts))


def _teacher(name: str, days: "list[Day]", reading: "Reading") -> Any:
    from stovsp.policy.planner import POLICIES
    from stovsp.sources.files.schedule_files import read_schedule

    path = Path(name)
    if name in POLICIES or not (path.exists() or path.suffix):
        return name
    schedules = []
    for day in days:
        file = path / f"{day.name}.xlsx" if path.is_dir() else path
        file = file.with_suffix(".csv") if path.is_dir() and not file.exists() else file
        schedules.append(read_schedule(file, reading, day))
    return schedules


def _print_training(model: "Model") -> None:
    record, tuned = model.training, model.baselines
    length = float(model.weights @ model.weights) ** 0.5
    scored = "" if model.only_delays else f", scored on {record.scored_on}"
    print(f"Trained on {len(record.days)} day(s){scored}.")
    if sampled := record.sampled:
        parts = "parts " * record.in_parts
        print(
            f"To bound memory and time, the weights and baselines use {len(sampled)} {parts}of "
            f"those days, spread from {sampled[0]} to {sampled[-1]}."
        )
    if model.delay_model:
        print(f"The delay model was fitted to {model.delay_model.observations:,} own delays.")
    if model.only_delays:
        return
    tried = ", ".join(f"{cost:.3f} at {lam:g}" for lam, cost in record.validation)
    print(f"λ = {record.lam:g} (λ/|w| = {record.lam / (length or 1):.3g}).", end=" ")
    print(f"Validation cost per task: {tried}." if tried else "")
    print(
        f"Tuned baselines: buffer {tuned.buffer_minutes:.3g} minutes at {tuned.buffer_cost:.3g}, "
        f"decay {tuned.decay_cost:.4g}·exp(−idle/{tuned.decay_minutes:.3g}), "
        f"percentile {tuned.percentile:g}."
    )
    for guarantee in record.guarantees:
        print(guarantee_in_words(guarantee))
    if record.error_terms:
        print("\nError terms on the validation split (optimistic: those days also chose λ):")
        print_table(*terms_table(record.error_terms))
        print()


@with_rules
@with_operations
def compare(
    given: Given,
    operations: dict[str, Any],
    days: DayPaths,
    model: ModelPath = None,
    policy: Annotated[
        list[str] | None, typer.Option(help="Repeat for each; the first is set against the rest.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write a .csv or .xlsx file.")] = None,
    time_limit: Annotated[float | None, typer.Option(help="Seconds for each search (60).")] = None,
    seed: Seed = 0,
    workers: WorkerCount = CORES,
    as_json: Json = False,
) -> None:
    """Compare policies on the same days and scenarios, with differences paired by day."""
    from stovsp.report import comparison as words

    check_outputs(out, None)
    trained = stovsp.read_model(model) if model else None
    read = read_days(days, trained, given)
    result = stovsp.compare(
        read, trained, policy or (),
        operations=operations, time_limit=time_limit, seed=seed, workers=workers,
    )  # fmt: skip
    if not result.sections:
        raise stovsp.NoSolutionError(result.scores[0].fault)
    if out:
        result.save(out)
    if as_json:
        return print_json(result.to_dict())
    if (main := result.comparison.main) and (rival := words.first_rival(main)):
        print(f"{words.headline(main, result.sections, rival)}\n")
    for section in sorted(result.sections, key=lambda section: section is not main):
        print(f"Scored on {words.heading(section)}. Means per day:")
        print_table(*words.means_table(section))
        for name in section.against_today:
            print(f"  {name}: {words.price(section, name)}")
        for figure in words.COMPARED if section.rivals else ():
            print()
            print_table(*words.savings_table(section, figure))
        print()
    return print("\n".join(result.notes))


@with_rules
def bound(
    given: Given,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model from `train`.")],
    train: Annotated[list[Path], typer.Option(help="The days that it was trained on.")],
    test: Annotated[list[Path], typer.Option(help="Days that it has never seen.")],
    baseline: Annotated[
        str | None, typer.Option(help="Certify the saving over this. Default: the strongest.")
    ] = None,
    certificate: CertificateName = "betting",
    confidence: Confidence = 0.95,
    epsilon: Annotated[float, typer.Option(help="Noise ε₀ with which it is deployed.")] = 0.0,
    budget: Annotated[int | None, typer.Option(help="Oracle calls for the new search.")] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for all the lower bounds.")] = 120,
    seed: Seed = 0,
    workers: WorkerCount = CORES,
    as_json: Json = False,
) -> None:
    """Say how far a model is from the best possible on fresh days, and what would help most."""
    from stovsp.report.costs import cost_in_words
    from stovsp.study.prices import distinct_prices

    trained = stovsp.read_model(model)
    known, fresh = read_days(train, trained, given), read_days(test, trained, given)
    report = stovsp.bound(
        trained, known, fresh,
        baseline=baseline, certificate=certificate, confidence=confidence, epsilon=epsilon,
        budget=budget, time_limit=time_limit, seed=seed, workers=workers,
    )  # fmt: skip
    if as_json:
        return print_json(report.to_dict())
    print(gap_in_words(report), report.measured.advice, "", split_in_words(report), sep="\n")
    print_table(*terms_table(report.measured))
    print()
    for each in report.certificates:
        print(certificate_in_words(each))
    print("\nWorst-case theory, for reference:")
    print_table(*theory_table(report))
    return print(f"\n{cost_in_words(distinct_prices(fresh))}")
