"""Which sheets a plan's workbook has.

Only the schedule's may have both a `vehicle` and a `task_id` column, as those mark the sheet that
is read back.
"""

import pandas as pd

from stovsp.problem.schedule import Schedule
from stovsp.report.workbook.blocks import blocks_sheet
from stovsp.report.workbook.changes import changes_sheet
from stovsp.report.workbook.summary import summary_sheet
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.today import AgainstToday


def plan_sheets(
    prepared: PreparedDay, schedule: Schedule, policy: str, contrast: AgainstToday | None
) -> dict[str, pd.DataFrame]:
    day = prepared.day.without(schedule.cancelled)
    today = prepared.today if contrast else None
    sheets = {
        "summary": summary_sheet(prepared, schedule, policy, contrast),
        "blocks": blocks_sheet(day, schedule, today),
    }
    if today:
        sheets["changes"] = changes_sheet(day, schedule)
    if contrast and contrast.routes:
        sheets["routes"] = contrast.by_route.round(1)
    return sheets
