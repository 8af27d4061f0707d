"""Timing, and putting a table in its place in the docs."""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from stovsp.learning.intervals import estimate
from stovsp.report.page import FirstScreen, Item, Part, render_page

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "benchmarks.md"
WORKERS = 2


def real_data():
    if "STOVSP_REAL_DATA" not in os.environ:
        print("skipped: set STOVSP_REAL_DATA to the folder of real feeds and records")
        sys.exit(0)
    return Path(os.environ["STOVSP_REAL_DATA"])


def timed(function, *arguments, repeats=1, **keywords):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = function(*arguments, **keywords)
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds)), result


def cpu_timed(function, *arguments, **keywords):
    """This process's CPU seconds, which other work on the machine moves little, and the result."""
    began = time.process_time()
    result = function(*arguments, **keywords)
    return time.process_time() - began, result


def percent_change(ours, theirs):
    """Paired by day, with its 95% interval."""
    change = estimate(np.asarray(ours) - np.asarray(theirs)).scaled(100 / np.mean(theirs))
    return f"{change.mean:+.2f}% ({change.interval('+.2f')})"


def publish(name, header, rows):
    """Print a table, and put it on the page if that has a place for it."""
    lines = [header, ["---"] * len(header), *rows]
    table = "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)
    print(f"{name}\n{table}", flush=True)
    block = f"<!-- {name} -->\n{table}<!-- end -->"
    page = PAGE.read_text(encoding="utf-8")
    page, found = re.subn(rf"<!-- {name} -->.*?<!-- end -->", lambda _: block, page, flags=re.S)
    if found:
        PAGE.write_text(page, encoding="utf-8")


def save_charts(name, charts):
    """As reports/NAME.png."""
    from benchmarks.browser import opened

    items = [Item(caption, figure, half=True) for caption, figure in charts.items()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "page.html")
        path.write_text(render_page(FirstScreen(name, ""), [Part(name, [], items)]), "utf-8")
        with opened(path) as (page, _):
            page.locator("section .items").screenshot(path=ROOT / "reports" / f"{name}.png")
