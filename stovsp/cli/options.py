"""Options that several commands share, and one option for each setting of a group."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import Field

from stovsp.errors import InputError
from stovsp.problem.operations import Operations
from stovsp.problem.rules import Rules
from stovsp.problem.settings import Settings
from stovsp.workers.pool import usable_cores

Command = Callable[..., None]
CORES = min(usable_cores(), 8)

DayPath = Annotated[Path, typer.Argument(metavar="DAY", help="A day's folder, or a tasks file.")]
DayPaths = Annotated[
    list[Path], typer.Argument(metavar="DAYS...", help="Days, or folders of days.")
]
ModelPath = Annotated[Path | None, typer.Option("--model", help="A model from `train`.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
WorkerCount = Annotated[int, typer.Option("--workers", help="Processes to use.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace days of the same name.")]


class Files(Settings, title="Reading files"):
    encoding: str = Field("utf-8", description="How the input files are encoded.")
    column: dict[str, str] = Field(
        {}, description="The header that a column has in your files, as start=Departure."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="Whether 01/02/2025 has the day or the month first."
    )


@dataclass(frozen=True)
class Given:
    """The rules and ways of reading files that the command line sets."""

    rules: dict[str, Any]
    files: dict[str, Any]

    @property
    def reading(self) -> dict[str, Any]:
        """As the keyword arguments of `Reading` and of the functions that read files."""
        files = Files.parse(self.files, "options")
        return {"encoding": files.encoding, "columns": files.column, "date_order": files.date_order}


def pairs(option: str, texts: Sequence[str]) -> dict[str, str]:
    """`A=1 B=2` from repeats of an option, or from one that lists them with commas."""
    items = [item for text in texts for item in re.split(r",(?=[^,=]+=)", text)]
    if bad := [item for item in items if "=" not in item]:
        raise InputError(f"--{option.replace('_', '-')} {bad[0]!r}: should be NAME=VALUE")
    return {key.strip(): value.strip() for key, value in (item.split("=", 1) for item in items)}


def settings_options(
    group: type[Settings], into: str, only: Sequence[str] = ()
) -> Callable[[Command], Command]:
    """Adds an option for each setting. The command gets those given as a dict, named `into`."""
    fields = group.model_fields
    kinds = {name: _kind(fields[name].annotation) for name in only or fields}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in kinds}
            given = {
                name: pairs(name, value) if kinds[name] is dict else value
                for name, value in values.items()
                if value is not None and value != []
            }
            command(**arguments, **{into: given})

        added = [_parameter(group, name, kind) for name, kind in kinds.items()]
        return _resigned(run, command, into, added)

    return decorate


def with_rules(command: Command) -> Command:
    """Adds the options for rules and for reading files. The command gets them as `given`."""

    @functools.wraps(command)
    def run(rules: dict[str, Any], files: dict[str, Any], **arguments: Any) -> None:
        command(**arguments, given=Given(rules, files))

    with_files = settings_options(Files, "files")(_resigned(run, command, "given", []))
    return settings_options(Rules, "rules")(with_files)


def _resigned(run: Any, command: Command, drop: str, added: list[inspect.Parameter]) -> Command:
    """Typer reads a command's options from its signature."""
    kept = [p for p in inspect.signature(command).parameters.values() if p.name != drop]
    run.__signature__ = inspect.Signature([*kept, *added])
    run.__annotations__ = {p.name: p.annotation for p in (*kept, *added)}
    return run


def _kind(annotation: Any) -> Any:
    """The type of a setting, less `| None` and constraints."""
    while type(None) in get_args(annotation) or get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    if get_origin(annotation) is tuple:
        return list if get_args(annotation)[1] is ... else tuple
    return dict if get_origin(annotation) is dict else annotation


def _parameter(group: type[Settings], name: str, kind: Any) -> inspect.Parameter:
    field = group.model_fields[name]
    home: Any = next(base for base in group.__mro__ if name in inspect.get_annotations(base))
    types = {dict: list[str], list: list[str], tuple: tuple[float, float]}
    typed: Any = types.get(kind, kind if kind in (bool, int, float) else str)
    metavar = {dict: "NAME=VALUE", tuple: "LOW HIGH"}.get(kind)
    option = typer.Option(
        *[f"--{name.replace('_', '-')}"] * name.startswith("no_"),  # and no --no-no-worse
        help=field.description,
        metavar="|".join(get_args(kind)) if get_origin(kind) is Literal else metavar,
        rich_help_panel=home.model_config["title"],
        show_default=str(field.default) if field.default and kind is not bool else False,
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[typed | None, option],
    )


with_operations = settings_options(Operations, "operations")
