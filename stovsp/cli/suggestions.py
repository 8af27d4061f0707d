"""The command that suggests changes to today's schedule."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

import stovsp
from stovsp.cli.options import DayPath, Given, Json, ModelPath, Seed, with_rules
from stovsp.cli.output import print_json, print_table
from stovsp.cli.schedules import check_outputs, print_breaches
from stovsp.report.contrast import contrast_in_words, contrast_table


@with_rules
def suggest(
    given: Given,
    day: DayPath,
    changes: Annotated[int, typer.Option(help="The most changes to suggest.")] = 10,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="1,3,4", help="Make only these changes, and not all of them."),
    ] = None,
    model: ModelPath = None,
    out: Annotated[Path | None, typer.Option(help="The schedule to write: .csv or .xlsx.")] = None,
    report: Annotated[Path | None, typer.Option(help="Also write this .html page.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Rank the best few changes to today's schedule, each to be taken or left."""
    from stovsp.report.suggestions import words

    numbers = _numbers(",".join(accept)) if accept else None
    outputs = check_outputs(out, report)
    trained = stovsp.read_model(model) if model else None
    read = stovsp.read_day(day, model=trained, rules=given.rules, **given.reading)
    found = stovsp.suggest(read, trained, changes=changes, seed=seed)
    taken = found.numbered(numbers)
    plan, together = found.accept(taken), found.against_today(taken)
    if out:
        plan.save(out)
    if report:
        found.save_report(report, taken, command=_without_accept(sys.argv[1:], out))
    if as_json:
        more = {"accepted": taken, "rules": plan.day.rules.in_force(), "out": out}
        return print_json(found.to_dict() | more | {"against_today": together.to_dict()})
    print(f"{plan.day.name}: {' '.join(found.summary)}")
    for change in found.changes:
        headline, *lines = words.change_in_words(plan.day, change)
        lines += [words.saving_in_words(change), " ".join(words.effects_in_words(plan.day, change))]
        print(f"\n{change.number:>2}. {headline}", *lines, sep="\n    ")
    if found.changes:
        print(f"\nWith {words.accepted_in_words(taken, len(found.changes))}:")
        print_table(*contrast_table(together))
        print(" ".join(contrast_in_words(together)))
    if found.breaches:
        print(f"\nToday's schedule has {len(found.breaches)} breach(es), and no change adds one:")
        print_breaches(found.breaches)
    if outputs:
        print(f"Wrote {' and '.join(map(str, outputs))}")
    return None


def _without_accept(arguments: list[str], out: Path | None) -> str:
    """The command as it was typed, since a change's number holds only under the same options."""
    kept = [
        argument
        for before, argument in zip(["", *arguments], arguments, strict=False)
        if "--accept" not in (before, argument.partition("=")[0])
    ]
    return shlex.join(["stovsp", *kept, *([] if out else ["--out", "accepted.csv"])])


def _numbers(text: str) -> list[int]:
    parts = re.findall(r"[^,;\s]+", text)
    if not parts or not all(part.isdecimal() for part in parts):
        raise stovsp.InputError(f"--accept {text!r}: should be numbers of changes, such as 1,3,4")
    return [int(part) for part in parts]
