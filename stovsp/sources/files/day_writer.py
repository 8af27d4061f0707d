"""Write days as folders."""

import filecmp
import logging
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

from stovsp.delays.assumed import parse_assumptions
from stovsp.errors import InputError
from stovsp.guard import claim
from stovsp.problem.day import Day
from stovsp.problem.scenarios import STORED, Scenarios
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.day_reader import day_files, with_work_rules_in
from stovsp.sources.files.day_tables import FORMS
from stovsp.sources.files.documents import FORMAT
from stovsp.sources.files.writer import check_unlocked, scratch_beside, write_csv

log = logging.getLogger(__name__)


def write_days(days: Iterable[Day], out: Path, overwrite: bool, nested: bool = True) -> list[Path]:
    """Each day in a folder of its name under `out`; or, if not `nested`, one day as `out` itself.

    Nothing is put in place until all is written. Files that are no part of a day are left alone.
    """
    with scratch_beside(out) as scratch:
        moves = {}
        for number, day in enumerate(days):
            parse_assumptions(day.rules.assume)  # or the fault would show only when it is planned
            moves[out / day.name if nested else out] = scratch / str(number)
            _write_day(day, scratch / str(number))
        old = {target: day_files(target) if target.exists() else {} for target in moves}
        for target, files in old.items():
            changed = [p for p in files.values() if not _same(p, moves[target] / p.name)]
            for path in changed:
                claim(path, to_write=True)
            lost = [path for path in changed if not _is_part_of(path, moves[target] / path.name)]
            if lost and not overwrite:
                raise InputError(
                    f"{lost[0]} exists and would be lost. Choose another --out, or give --overwrite"
                )
        for path in (path for files in old.values() for path in files.values()):
            check_unlocked(path)  # or a day could end up half old and half new
        others = [p for p in out.glob("*/tasks.*") if p.parent not in moves] if nested else []
        for target, written in moves.items():
            target.parent.mkdir(exist_ok=True)
            if not target.exists():
                written.rename(target)
                continue
            for stale in old[target].values():
                if not (written / stale.name).exists():
                    stale.unlink()
            for path in written.iterdir():
                path.replace(target / path.name)
    if others:
        log.warning("%s also holds %d other day(s)", out, len(others))
    return list(moves)


def _same(a: Path, b: Path) -> bool:
    return b.exists() and filecmp.cmp(a, b, shallow=False)


def _is_part_of(old: Path, new: Path) -> bool:
    """Whether `new` only adds columns or the operator's name, as a later release's import may."""
    if not new.exists():
        return False
    try:
        if old.suffix == ".toml":
            theirs, ours = (path.read_text("utf-8").splitlines() for path in (old, new))
            return theirs == [line for line in ours if not line.startswith("operator = ")]
        before, after = (pd.read_csv(path, dtype=str, na_filter=False) for path in (old, new))
    except ValueError:  # so stovsp did not write it
        return False
    return before.equals(after.filter(before.columns))


def _write_day(day: Day, folder: Path) -> None:
    folder.mkdir(parents=True)
    tasks = day.to_frame()
    places = day.places
    settings = day.rules.model_dump(exclude_unset=True, exclude_none=True, exclude={"time_unit"})
    settings = with_work_rules_in(Path.cwd(), settings)  # as it will be read from another folder
    seconds = tasks[["start", "end"]].to_numpy() * 60
    if np.abs(seconds - seconds.round()).max() < 1e-7:
        tasks = tasks.assign(start=tasks["start"].map(clock_text), end=tasks["end"].map(clock_text))
    else:
        settings["time_unit"] = "minutes"
    (folder / "day.toml").write_text(tomli_w.dumps({"format": FORMAT} | settings), encoding="utf-8")
    axes = ["lat", "lon"] if places.geographic else ["x", "y"]
    names = dict.fromkeys([*places.points, *places.timezones, *places.berths])
    positions = pd.DataFrame(
        [(name, *places.points.get(name, (np.nan, np.nan))) for name in names],
        columns=["place", *axes],
    )
    if places.timezones:
        positions["timezone"] = [places.timezones.get(name, "") for name in names]
    if places.berths:
        positions["berths"] = [places.berths.get(name, "") for name in names]
    ruled = [(*pair, "forced") for pair in day.forced] + [(*p, "forbidden") for p in day.forbidden]
    tables = {
        "tasks": tasks,
        "places": positions,
        "delays": _scenario_table(day, day.scenarios),
        "outcomes": _scenario_table(day, day.outcomes),
        "connections": pd.DataFrame(ruled, columns=FORMS["connections"].columns),
        "used_blocks": pd.DataFrame({"block": day.used_blocks}),
        "travel": pd.DataFrame(
            [(*pair, minutes) for pair, minutes in places.travel.items()],
            columns=FORMS["travel"].required,
        ),
    }
    # The fields of these records are the columns of their tables, in the same order.
    of_vehicles = ("depots", "chargers", "vehicle_types", "transfers", "vehicles")
    for role in (*of_vehicles, "reliefs", "driver_travel"):
        rows = map(astuple, getattr(day, role))
        tables[role] = pd.DataFrame(rows, columns=FORMS[role].columns, dtype=object)
    if places.km:
        tables["travel"]["km"] = [places.km.get(pair, np.nan) for pair in places.travel]
    for role, table in tables.items():
        if len(table):
            write_csv(folder / f"{role}.csv", table)


def _scenario_table(day: Day, scenarios: Scenarios | None) -> pd.DataFrame:
    if scenarios is None:
        return pd.DataFrame()
    # An unobserved task is left out, unless its vehicle made up time there.
    delayed = np.logical_or.reduce([getattr(scenarios, name) != 0 for name in STORED])
    scenario, task = np.nonzero((scenarios.observed | delayed).T)
    delays = {
        name: values[task, scenario]
        for name in STORED
        if (values := getattr(scenarios, name)).any() or name == "run_delay"
    }
    if not (seen := scenarios.observed[task, scenario]).all():
        delays["observed"] = np.where(seen, "yes", "no")
    return pd.DataFrame({"scenario": scenario + 1, "task_id": day.tasks.ids[task], **delays})
