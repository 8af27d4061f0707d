"""Run the studies whose pages are kept in reports/, or those named, and keep each page.

A page itself holds 5 MB of chart code, so it is kept as it prints.
"""

import os
import sys

import stovsp
from benchmarks.browser import opened
from benchmarks.common import ROOT, WORKERS

KEPT = ("quickstart", "fleet-frontier", "michigan", "electric")


def keep(name, report):
    margin = dict.fromkeys(("top", "bottom"), "14mm")
    with opened(report, width=712) as (page, faults):
        page.pdf(path=ROOT / "reports" / f"{name}.pdf", format="A4", margin=margin)
        assert not faults, faults


def main(names):
    for file in (ROOT / "scenarios" / f"{name}.toml" for name in names or KEPT):
        if "$STOVSP_REAL_DATA" in file.read_text("utf-8") and "STOVSP_REAL_DATA" not in os.environ:
            print(f"skipped {file.name}: set STOVSP_REAL_DATA")
            continue
        result = stovsp.run_study(file, ROOT / "out" / file.stem, workers=WORKERS)
        print(file.name, *result.summary["finding"], sep="\n  ", flush=True)
        keep(file.stem, result.report)


if __name__ == "__main__":
    main(sys.argv[1:])
