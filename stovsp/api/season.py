"""Plan many days, each distinct one once."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from stovsp.api.inputs import DaysLike, ModelLike, PathLike, RulesLike, as_days, as_model
from stovsp.api.schedules import Plan, make_plan
from stovsp.errors import InputError, NoSolutionError
from stovsp.guard import FromFiles, guarded
from stovsp.policy.planner import Planner, default_policy
from stovsp.policy.season import season_starts, shares_shifts
from stovsp.sources.files.reader import reading_errors
from stovsp.study.repeats import planning_key

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Season(FromFiles):
    """A plan for each distinct day. `days` names, for each plan, the days that it stands for."""

    plans: list[Plan]
    days: list[list[str]]
    interrupted: bool = False

    def to_frame(self) -> pd.DataFrame:
        """A row for each plan, with what is better and worse than today where that is known."""
        rows = []
        for plan, days in zip(self.plans, self.days, strict=True):
            row: dict[str, object] = {
                "day": plan.day.name,
                "days": len(days),
                "tasks": len(plan.day.tasks),
                "vehicles": plan.schedule.vehicles,
                "blocks": len(plan.schedule.blocks),
            }
            if against := plan.against_today:
                if "knock_on_minutes" in against.today:
                    row["knock_on_today"] = against.today["knock_on_minutes"]
                    row["knock_on_plan"] = against.plan["knock_on_minutes"]
                row |= against.moved
                row |= {"worse": ", ".join(against.worse), "scored_on": str(against.scored_on)}
            rows.append(row)
        return pd.DataFrame(rows)

    @guarded
    def save(self, folder: PathLike, suffix: str = ".csv") -> list[Path]:
        """Each plan as a .csv, .xlsx or .html file that is named after its day."""
        paths = [Path(folder) / f"{plan.day.name}{suffix}" for plan in self.plans]
        for plan, path in zip(self.plans, paths, strict=True):
            plan.save(path)
        if suffix != ".html" and (others := set(schedule_files(Path(folder))) - set(paths)):
            log.warning(
                "%s also holds %d other table(s), which an export of it would read",
                folder,
                len(others),
            )
        return paths


class UnfinishedSeason(Exception):
    """Some days have no plan, and the message names each. `season` has the plans of the others."""

    def __init__(self, season: Season, faults: dict[str, Exception]) -> None:
        lines = (f"{day}: {str(why).removeprefix(f'{day}: ')}" for day, why in faults.items())
        super().__init__("\n".join(lines))
        self.season = season


class _BadDays(UnfinishedSeason, InputError): ...


class _UnsolvedDays(UnfinishedSeason, NoSolutionError): ...


@guarded
def schedule_season(
    days: DaysLike,
    model: ModelLike | None = None,
    policy: str | None = None,
    *,
    rules: RulesLike = None,
    polish: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Callable[[str, float], None] | None = None,
) -> Season:
    """Plan `days` as `schedule` does. Of those that differ only by date, the first stands for all.

    `time_limit` is the seconds for each plan. Returns `plans`, the names of the `days` that each
    stands for, `to_frame()` and `save(folder)`. `export_gtfs` takes the result as it is.
    Ctrl-C keeps the plans made so far. If some days cannot be planned, the error names them, and
    its `season` has the others. With retiming, a trip has one shift on all the dates, unless the
    rule `daily_shifts` is set.
    """
    trained = as_model(model)
    alike = defaultdict(list)
    for day in as_days(days, trained, rules):
        alike[planning_key(day, trained)].append(day)
    firsts = [first for first, *_ in alike.values()]
    names = [day.name for day in firsts]
    if not names:
        raise InputError("there is no day to plan")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two different days are named {twice[0]!r}; rename one")
    starts = []
    if shares_shifts(firsts) and policy != "unshifted":
        name = policy or default_policy(firsts[0].rules, trained)
        planner = Planner(name, trained, polish, time_limit)
        if progress:
            progress("Retiming the season", 0)
        starts = season_starts(planner, firsts, list(map(len, alike.values())), seed)
        if starts[0].fault:
            raise NoSolutionError(starts[0].fault)
    plans: list[Plan] = []
    served: list[list[str]] = []
    faults: dict[str, Exception] = {}
    for done, (group, start) in enumerate(zip_longest(alike.values(), starts)):
        if progress:
            progress(f"Planning {names[done]}", done / len(names))
        try:
            plans.append(
                make_plan(group[0], trained, policy, None, polish, time_limit, seed, start)
            )
        except NoSolutionError as error:
            faults[names[done]] = error
            continue
        except (InputError, KeyboardInterrupt) as error:
            if not plans:
                raise
            if isinstance(error, KeyboardInterrupt):
                break
            faults[names[done]] = error
            continue
        served.append([day.name for day in group])
        if plans[-1].interrupted:
            break
    if left := names[len(plans) + len(faults) :]:
        log.warning("interrupted: %d day(s) are not planned, from %s on", len(left), left[0])
    season = Season(plans, served, bool(left) or any(plan.interrupted for plan in plans))
    if any(isinstance(fault, InputError) for fault in faults.values()):
        raise _BadDays(season, faults)
    if faults:
        raise _UnsolvedDays(season, faults)
    return season


def schedule_files(folder: Path) -> list[Path]:
    """The tables in a folder, less hidden files and a spreadsheet's locks."""
    with reading_errors(folder):
        tables = [p for p in folder.iterdir() if p.suffix.lower() in (".csv", ".xlsx")]
    return sorted(path for path in tables if not path.name.startswith((".", "~$")))
