"""Commands for studies."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import stovsp
from stovsp.cli.options import CORES, Cluster, Json, WorkerCount
from stovsp.cli.output import print_json, progress_bar


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to fill.")],
) -> None:
    """Write a working folder with sample data and commented studies."""
    files = stovsp.init(folder)
    print(f"Wrote {len(files)} files. Begin with:")
    print(f"  stovsp study {shlex.quote(str(folder / 'scenarios' / 'quickstart.toml'))}")


def study(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The study file.")],
    out: Annotated[
        Path | None, typer.Option(help="Where results go. Default: out/ and the study's name.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Overrides the study's own.")] = None,
    workers: WorkerCount = CORES,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Run a study and write its report. Finished parts are kept, so a stopped study resumes."""
    with progress_bar() as progress:
        result = stovsp.run_study(
            file, out, seed=seed, workers=workers, cluster=cluster, progress=progress
        )
    if as_json:
        return print_json(result.summary | {"report": result.report})
    print("\n".join(result.summary["finding"]))
    return print(result.report.resolve())
