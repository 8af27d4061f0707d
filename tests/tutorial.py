"""Runs the tutorial's commands. `python -m tests.tutorial` rewrites the output that it shows."""

import contextlib
import glob
import re
import shlex
import tempfile
from pathlib import Path

from tests.helpers import run_cli
from tests.studies import ROOT

PAGE = ROOT / "docs" / "tutorial.md"
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.M)  # a command, and its output
NUMBER = re.compile(r"([+-]?\d+(?:,\d{3})*\.\d+)")


def run(line):
    """What a line of shell prints on standard output."""
    program, *words = [each for w in shlex.split(line) for each in sorted(glob.glob(w)) or [w]]
    if program == "head":
        _, count, path = words
        return "".join(Path(path).read_text("utf-8-sig").splitlines(True)[: int(count)])
    result = run_cli(*words)
    assert (program, result.code) == ("stovsp", 0), f"{line}\n{result.err}"
    return result.out


def as_shown(line, shown):
    """The output of `line`, with as many lines before and after an ellipsis as `shown` has."""
    real, lines = run(line).splitlines(True), shown.splitlines(True)
    if "...\n" in lines:
        before = lines.index("...\n")
        after = len(lines) - before - 1
        real[before : len(real) - after] = ["...\n"]
    return "".join(real)


def agrees(shown, real):
    """The same words and counts. Decimals may differ by 0.5%, or by 2 in their last digit."""
    ours, theirs = (NUMBER.split(" ".join(text.split())) for text in (shown, real))
    if ours[::2] != theirs[::2]:
        return False
    for texts in zip(ours[1::2], theirs[1::2], strict=True):
        a, b = (float(text.replace(",", "")) for text in texts)
        last_digit = 10.0 ** -max(len(text.split(".")[1]) for text in texts)
        if abs(a - b) > max(0.005 * abs(a), 2.5 * last_digit):
            return False
    return True


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        page = STEP.sub(
            lambda step: f"$ {step[1]}\n{as_shown(*step.groups())}", PAGE.read_text("utf-8")
        )
    PAGE.write_text(page, "utf-8")
