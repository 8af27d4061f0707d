"""Work rules and duties as files. Of a duties file, only `duty` and `task_id` are read back."""

import logging
from collections import defaultdict
from pathlib import Path

import pandas as pd

from stovsp.drivers.duties import Duties
from stovsp.drivers.pieces import WITH_A_VEHICLE
from stovsp.drivers.timeline import local_times, timeline
from stovsp.drivers.work_rules import WorkRules
from stovsp.errors import InputError
from stovsp.problem.rules import Rules
from stovsp.problem.sizes import MAX_TASKS
from stovsp.problem.timetable import Timetable, clock_text
from stovsp.sources.files.documents import read_document
from stovsp.sources.files.reader import Form, read_table
from stovsp.sources.files.shipped import ROOT
from stovsp.sources.files.table import Reading, check_tables

log = logging.getLogger(__name__)

_SHIPPED = ROOT / "data" / "work-rules"
_FORM = Form(
    ("duty", "task_id"),
    aliases={"duty_id": "duty", "run": "duty", "run_id": "duty", "trip_id": "task_id"},
    for_people=("event", "vehicle", "start", "end", "origin", "destination", "route"),
    most_rows=10 * MAX_TASKS,
)


def read_work_rules(rules: Rules, encoding: str = "utf-8") -> WorkRules:
    """Those that `work_rules` names, as `work_rule` changes them."""
    shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}
    choices = f"{', '.join(shipped)}, or a .toml file"
    if not rules.work_rules:
        raise InputError(f"duties need work rules (--work-rules): {choices}")
    path = shipped.get(rules.work_rules.lower(), Path(rules.work_rules))
    if not path.is_file():
        raise InputError(f"work_rules = {rules.work_rules!r}: no such file. Give {choices}")
    stored = WorkRules.parse(read_document(path, "TOML", encoding), str(path))
    if not stored.given():
        log.warning("%s: sets no work rule, so any duty is legal", path)
    changed = stored.changed(rules.work_rule, "work_rule")
    for rule, needed in changed.idle().items():
        if needed not in rules.work_rule:
            log.warning("the work rule %s has no effect, as %s is not set", rule, needed)
    return changed


def read_duties(
    source: Path | pd.DataFrame, reading: Reading, tasks: Timetable
) -> dict[str, list[int]]:
    """Each duty's tasks, by their indices. Rows with no task are passed over."""
    whole = read_table(source, _FORM, reading, "duties")
    table = whole.where(whole["task_id"] != "")
    table.needs_rows("tasks")
    table.filled("duty")
    table.unique("task_id")
    table.fault(~table.among("task_id", tasks.index), "task_id", "is not a task that runs this day")
    check_tables(table)
    runs = defaultdict(list)
    for duty, task in zip(table["duty"], table["task_id"], strict=True):
        runs[duty].append(tasks.index[task])
    return {duty: sorted(run) for duty, run in runs.items()}


def duties_frame(duties: Duties) -> pd.DataFrame:
    """A row for each task, and rows with no task for the rest of each duty. Times are local."""
    pieces, tasks = duties.pieces, duties.pieces.tasks
    rows = []
    for name, duty in duties.by_name.items():
        for piece, event in timeline(pieces, duties.rules, duty):
            is_trip = event.kind == "trip"
            start, end = local_times(pieces, piece, event)
            rows.append(
                {
                    "duty": name,
                    "task_id": tasks.ids[piece] if is_trip else "",
                    "event": event.kind,
                    "vehicle": pieces.vehicle[piece] if event.kind in WITH_A_VEHICLE else "",
                    "start": clock_text(start),
                    "end": clock_text(end),
                    "origin": event.origin or "garage",
                    "destination": event.destination or "garage",
                    "route": tasks.route[piece] if is_trip else "",
                }
            )
    frame = pd.DataFrame(rows)
    return frame if any(tasks.route) else frame.drop(columns="route")
