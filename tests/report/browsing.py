"""What the browser test reads off a page, and what it expects from the files of the same run."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from stovsp.study.figures import FIGURES

PHONE, DESK = {"width": 360, "height": 640}, {"width": 1100, "height": 900}
# Boxes that would scroll sideways, and a chart's words that show only in part.
CUT_OFF = """() => [
  ...[document.documentElement, ...document.querySelectorAll('.scroll, pre, .key-figures div')]
    .filter(box => box.scrollWidth > box.clientWidth),
  ...[...document.querySelectorAll('.chart .main-svg text')].filter(text => {
    const own = text.getBoundingClientRect(), clipped = text.closest('.overplot [clip-path]');
    const chart = text.closest('.chart');
    const room = (clipped ? chart.querySelector('.nsewdrag') : chart).getBoundingClientRect();
    const beyond = Math.max(
      room.left - own.left, own.right - room.right, room.top - own.top, own.bottom - room.bottom);
    return own.width && beyond > 1.5;
  }),
].map(each => each.innerText?.slice(0, 80) ?? each.textContent)"""
_DRAWN = """() => [...document.querySelectorAll('.chart')].every(chart =>
  Math.abs(chart.querySelector('.main-svg').width.baseVal.value - chart.clientWidth) < 2
  || !chart.clientWidth)"""
_KEY_FIGURES = """tiles => tiles.map(tile => [
  tile.querySelector('dt').textContent,
  [tile.querySelector('b').textContent, tile.querySelector('span')?.textContent.split(': ').pop()],
])"""
_CELLS = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"


@dataclass
class Run:
    """A page, and what its run wrote beside it.

    `figures` has, by label, the value of each key figure and of what it is set against. `rows` are
    those of the schedule's or the duties' file, where the page has a Gantt chart of it.
    """

    page: Path
    title: str
    figures: dict
    rows: list = field(default_factory=list)
    owner: str = "vehicle"


def labelled(ours, theirs=None):
    """`Run.figures` from figures by name."""
    return {
        FIGURES[name].label: (value, theirs.get(name) if theirs else None)
        for name, value in ours.items()
        if name in FIGURES
    }


def resize(page, size):
    page.set_viewport_size(size)
    page.wait_for_function(_DRAWN)


def key_figures(page):
    return dict(page.locator(".opening .key-figures div").evaluate_all(_KEY_FIGURES))


def as_written(value, like):
    """`value` with as many digits as the text `like` has."""
    if value is None or like is None:
        return value
    digits = len(like.rstrip("%").partition(".")[2])
    return format(value, f"z,.{digits}{'%' if like.endswith('%') else 'f'}")


def gantt(page):
    return page.locator(".gantt").first


def lane_labels(page):
    return gantt(page).locator("> .chart .ytick").all_text_contents()


def listed(page, owner):
    """The rows of one vehicle's or duty's list, each by its column names."""
    gantt(page).locator("[name=list]").select_option(owner)
    header, *rows = gantt(page).locator(".list tr").evaluate_all(_CELLS)
    return [dict(zip(header, row, strict=True)) for row in rows]


def tasks_by(rows, column):
    found = defaultdict(list)
    for row in rows:
        if row[column] and row["task_id"]:
            found[row[column]].append(row)
    return found


def swipe_up(page, chart):
    """A finger that starts on the `chart`, and waits for the page to follow it."""
    screen = page.context.new_cdp_session(page)
    page.evaluate("document.body.style.paddingBottom = '900px'")  # room below the last chart
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    top, box = page.evaluate("scrollY"), chart.locator(".nsewdrag").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for phase, up in [("Start", 0), *(("Move", up) for up in range(20, 140, 20))]:
        touch = {"type": f"touch{phase}", "touchPoints": [{"x": x, "y": y - up}]}
        screen.send("Input.dispatchTouchEvent", touch)
    page.wait_for_function(f"scrollY > {top} + 60")
    screen.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
