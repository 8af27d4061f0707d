"""The command that says why a plan is as it is."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import stovsp
from stovsp.cli.options import DayPath, Given, Json, Seed, with_rules
from stovsp.cli.output import print_json, print_table


@with_rules
def explain(
    given: Given,
    day: DayPath,
    task: Annotated[str, typer.Argument(metavar="TASK", help="A task's id.")],
    model: Annotated[Path, typer.Option(help="A model from `train`.")],
    alternatives: Annotated[int, typer.Option(help="How many other choices to show.")] = 3,
    time_limit: Annotated[float | None, typer.Option(help="As for `schedule`.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Say why a model's plan follows a task as it does, and what other choices would cost."""
    from stovsp.report import explanation as words

    trained = stovsp.read_model(model)
    read = stovsp.read_day(day, model=trained, rules=given.rules, **given.reading)
    why = stovsp.explain(
        read, task, trained, alternatives=alternatives, time_limit=time_limit, seed=seed
    )
    if as_json:
        return print_json(asdict(why))
    print(f"{words.reason_in_words(why)}\n")
    print_table(*words.choices_table(why))
    print(f"\n{words.method_in_words(why)}\n\nThe price of the choice made:")
    return print_table(*words.price_table(why))
