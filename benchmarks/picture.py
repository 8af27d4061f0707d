"""Picture a plan for the README, as docs/plan.png: the first screen of the sample town's page."""

import tempfile
from dataclasses import replace
from pathlib import Path

import stovsp
from benchmarks.browser import opened
from benchmarks.common import ROOT

# The town's buses never change route, so a plan can gain only if a few are allowed to.
RULES = {"assume": ["mean=6% spread=12%"], "allow": {"route_changes": 20}}
_ONLY_THE_CHART = ".controls, .note, nav, section, .terms { display: none !important }"
_WIDTH = 1030


def main():
    day = stovsp.import_gtfs(ROOT / "data/samples/town-feed", "2026-03-17", rules=RULES).days[0]
    plan = stovsp.schedule(replace(day, name="the sample town"))
    with tempfile.TemporaryDirectory() as folder:
        plan.save(path := Path(folder, "plan.html"))
        with opened(path, width=_WIDTH) as (page, faults):
            page.get_by_label("From").fill("6:00")
            page.get_by_label("to", exact=True).fill("12:00")
            page.keyboard.press("Enter")
            page.add_style_tag(content=_ONLY_THE_CHART)
            chart = page.locator(".opening .chart").bounding_box()
            shown = {"x": 0, "y": 10, "width": _WIDTH, "height": chart["y"] + chart["height"]}
            page.screenshot(path=ROOT / "docs" / "plan.png", clip=shown)
            assert not faults, faults


if __name__ == "__main__":
    main()
