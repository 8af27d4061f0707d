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
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Say why the model follows a task as it does, and what the next best choices would cost."""
    from stovsp.policy.features import describe

    trained = stovsp.read_model(model)
    read = stovsp.read_day(day, model=trained, rules=given.rules, **given.reading)
    why = stovsp.explain(read, task, trained, alternatives=alternatives, seed=seed)
    if as_json:
        return print_json(asdict(why))
    made = why.choices[0]
    print(
        f"After {task} the vehicle {f'does {made.task}' if made.task else 'ends its day'}, because "
        "no other choice gives the whole day a lower price.\n"
    )
    rows = []
    for each in why.choices:
        notes = ["chosen"] * (each is made) + ["current"] * each.current
        notes += ["ruled out by the rules or the fleet"] * (each.price is None)
        own = (each.idle_minutes, each.empty_run_minutes, each.knock_on_minutes, each.price)
        cells = ["" if v is None else f"{v:z.1f}" for v in own]
        cells += ["" if v is None else f"{v:+z.2f}" for v in (each.day_price, each.day_cost)]
        rows.append([each.task or "(none)", *cells, each.vehicles or "", ", ".join(notes)])
    print_table(
        [
            "next task",
            "idle",
            "empty run",
            "knock-on",
            "price",
            "day's price",
            "day's cost",
            "vehicles",
            "",
        ],
        rows,
    )
    print(
        f"\nTimes are minutes. Each choice has the rest of the day planned anew around it. The "
        f"day's cost is simulated on the {why.scored_on}.\n\nThe price of the choice made:"
    )
    parts = list(why.by_feature.items())
    parts[9:] = [("all other features", sum(price for _, price in parts[9:]))] if parts[9:] else []
    return print_table((), [(name, f"{price:+z.2f}", describe(name)) for name, price in parts])
