"""The `stovsp` command. Commands import what they need when they run, so `--help` is quick."""

import logging
import signal
import sys
from collections.abc import Callable
from importlib.metadata import version
from types import FrameType
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from stovsp.cli import (
    backtests,
    days,
    duties,
    explanations,
    feeds,
    models,
    replans,
    runtimes,
    schedules,
    studies,
    suggestions,
)
from stovsp.cli.output import spell_out_symbols
from stovsp.errors import InputError, NoSolutionError
from stovsp.guard import guarding_inputs


class _BareSwitches:
    """Typer would show `<bool>` beside a switch, as if it took a value."""

    def get_params(self, ctx: Any) -> list[Any]:
        for parameter in (parameters := super().get_params(ctx)):  # type: ignore[misc]
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class _Command(_BareSwitches, TyperCommand): ...


class _Group(_BareSwitches, TyperGroup): ...


app = typer.Typer(
    cls=_Group,
    help="Vehicle schedules that hold up when things run late.",
    epilog="To begin, run `stovsp init FOLDER`. `stovsp COMMAND --help` lists a command's options.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
imports = typer.Typer(cls=_Group, help="Make days from an operator's own data.")
imports.command("history", cls=_Command)(days.import_history)
imports.command("gtfs", cls=_Command)(feeds.import_gtfs)
exports = typer.Typer(cls=_Group, help="Write a schedule back into an operator's data.")
exports.command("gtfs", cls=_Command)(feeds.export_gtfs)
exports.command("tods", cls=_Command)(feeds.export_tods)
app.add_typer(imports, name="import", no_args_is_help=True, rich_help_panel="Get data in")
app.add_typer(exports, name="export", no_args_is_help=True, rich_help_panel="Hand a plan on")
_JOBS: dict[str, list[Callable[..., None]]] = {
    "Get data in": [studies.init, days.check, days.generate],
    "Learn from history": [models.train, runtimes.runtimes],
    "Plan": [schedules.schedule, suggestions.suggest, duties.duties, replans.replan],
    "Judge a plan or a model": [
        schedules.evaluate,
        models.compare,
        backtests.backtest,
        studies.study,
        explanations.explain,
        models.bound,
    ],
}
for job, commands in _JOBS.items():
    for command in commands:
        app.command(cls=_Command, rich_help_panel=job)(command)


@app.callback(invoke_without_command=True)
def _version(
    show: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if show:
        print(f"stovsp {version('stovsp')}")
        raise typer.Exit


def main() -> None:
    """Exit 0 is success, 2 is bad input, and 3 is that no such schedule or model exists."""
    spell_out_symbols()
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    said: set[str] = set()
    handler.addFilter(lambda r: r.getMessage() not in said and not said.add(r.getMessage()))  # type: ignore[func-returns-value]
    logging.getLogger("stovsp").handlers = [handler]
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        with guarding_inputs():
            app(_spread(sys.argv[1:]), prog_name="stovsp")
    except InputError as error:
        print("\n".join(f"error: {line}" for line in str(error).splitlines()), file=sys.stderr)
        sys.exit(2)
    except NoSolutionError as error:
        print(f"no solution: {error}", file=sys.stderr)
        sys.exit(3)


def _spread(arguments: list[str]) -> list[str]:
    """Lets `--train A B`, as a shell pattern gives it, mean `--train A --train B`."""
    spread: list[str] = []
    for argument in arguments:
        listing = len(spread) > 1 and spread[-2] in ("--train", "--test", "--tasks")
        more = listing and not argument.startswith("-") and not argument.endswith(".json")
        spread += [spread[-2], argument] if more else [argument]
    return spread


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt
