"""Results go to standard output, and progress to standard error."""

import codecs
import io
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_QUIET = 30  # seconds between two lines about one stage
_PLAIN = {"λ": "lambda", "−": "-", "–": "-", "→": "->", "×": "x", "…": "...", "±": "+/-", "·": "*"}
_PLAIN |= {"“": '"', "”": '"', "ρ": "rho", "Δ": "Delta", "ε": "epsilon", "δ": "delta", "√": "sqrt "}


def spell_out_symbols() -> None:
    """For a console or a pipe whose encoding lacks them, as on Windows."""

    def plain(error: Any) -> tuple[str, int]:
        lacking = error.object[error.start : error.end]
        return "".join(_PLAIN.get(each) or ascii(each)[1:-1] for each in lacking), error.end

    codecs.register_error("stovsp", plain)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="stovsp")


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=1, default=str))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Plain columns that never wrap, so that they survive pipes and narrow windows."""
    lines = [[str(cell) for cell in row] for row in (header, *rows) if any(row)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [
        all(not cell or cell.lstrip("+-")[:1].isdigit() for cell in column[any(header) :])
        for column in zip(*lines, strict=True)
    ]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        print(
            "  " + "  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in cells).rstrip()
        )


def print_frame(frame: Any) -> None:
    cells = frame.round(1).astype(object).where(frame.notna(), "")
    print_table([name.replace("_", " ") for name in frame.columns], cells.values.tolist())


@contextmanager
def progress_bar(to_the_end: bool = False) -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal, and a line for each stage anywhere else.

    Where the share done runs `to_the_end` of the work, and not of a stage, the time left is told.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console, began = Console(stderr=True), time.monotonic()
    told, told_at, most = "", began, 0.0
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    # No refresh thread, since worker processes are forked while the bar is up.
    with Progress(
        *columns,
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=1, left="")

        def show(stage: str, done: float) -> None:
            nonlocal told, told_at, most
            now, most = time.monotonic(), min(max(done, most * to_the_end), 0.999)
            left = time_left(now - began, most) if to_the_end else ""
            if not console.is_terminal and (stage != told or (left and now > told_at + _QUIET)):
                print(f"{stage}…" + f" {most:.0%} done, {left}" * bool(left), file=sys.stderr)
                told, told_at = stage, now
            bar.update(task, description=stage, completed=most, left=left, refresh=True)

        yield show


def time_left(seconds: float, done: float) -> str:
    """Blank until enough has been done to tell."""
    if seconds < 10 or done < 0.05:
        return ""
    minutes = seconds * (1 - done) / done / 60
    return "under a minute left" if minutes < 1 else f"about {minutes:.0f} min left"
