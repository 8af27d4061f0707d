"""The sheet of cards: one for each duty, on a printed page of its own."""

import pandas as pd

from stovsp.drivers.duties import Duties
from stovsp.report.duties.rows import hours_text, place_names, rows_of
from stovsp.report.trip_words import route_name
from stovsp.sources.files.writer import PAGES

# With a column `duty` and one `task_id`, it would be read back in place of the duties.
_COLUMNS = ["card", "start", "end", "from", "to", "vehicle", "route", "trip"]


def cards_sheet(day: str, duties: Duties) -> pd.DataFrame:
    tasks = duties.pieces.tasks
    names, pages = place_names(tasks), []
    lines: list[list[str]] = []
    for name, duty in duties.by_name.items():
        rows = list(rows_of(duties, duty, names))
        pages.append(len(lines))
        lines.append([f"Duty {name}", rows[0].start, rows[-1].end, day])
        for row in rows:
            moves = row.event.kind == "trip" or row.origin != row.destination
            line = [row.what, row.start, row.end, row.origin, row.destination * moves, row.vehicle]
            if row.event.kind == "trip":
                line += [route_name(tasks, row.task), tasks.ids[row.task]]
            lines.append(line)
        totals = {"pay": duty.pay, "work": duty.work, "driving": duty.driving}
        totals |= {"unpaid rest": duty.unpaid_rest, "spread": duty.spread}
        lines += [[f"{label}, hours", hours_text(minutes)] for label, minutes in totals.items()]
        lines.append([])
    filled = [[cell or None for cell in line] + [None] * (8 - len(line)) for line in lines]
    sheet = pd.DataFrame(filled, columns=_COLUMNS)
    sheet.attrs[PAGES] = pages
    return sheet
