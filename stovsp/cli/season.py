"""`stovsp schedule` on a folder of days."""

from pathlib import Path
from typing import TYPE_CHECKING

import stovsp
from stovsp.cli.options import Given
from stovsp.cli.output import print_frame, print_json, progress_bar

if TYPE_CHECKING:
    from stovsp.api.season import Season

_FILES = (".csv", ".xlsx", ".html", ".htm")


def is_season(days: Path, out: Path) -> bool:
    from stovsp.sources.files.day_reader import find_days

    return out.suffix.lower() not in _FILES and (
        len(found := find_days([days])) > 1 or (found != [days] and out.is_dir())
    )


def schedule_season(
    given: Given,
    days: Path,
    out: Path,
    model: Path | None,
    policy: str | None,
    polish: bool,
    time_limit: float | None,
    report: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    from stovsp.api.season import UnfinishedSeason
    from stovsp.cli.models import read_days
    from stovsp.sources.files.writer import check_writable

    if report and report.suffix.lower() in _FILES:
        raise stovsp.InputError(f"--report {report}: several days need a folder for their pages")
    for folder in filter(None, (out, report)):
        check_writable(folder / "schedule.csv")
    trained = stovsp.read_model(model) if model else None
    read = read_days([days], trained, given)
    try:
        with progress_bar() as progress:
            season = stovsp.schedule_season(
                read, trained, policy, polish=polish, time_limit=time_limit, seed=seed,
                progress=progress,
            )  # fmt: skip
    except UnfinishedSeason as error:
        if error.season.plans:
            _write(error.season, out, report, as_json)
        raise
    _write(season, out, report, as_json)
    if season.interrupted:
        raise KeyboardInterrupt


def _write(season: "Season", out: Path, report: Path | None, as_json: bool) -> None:
    paths = season.save(out)
    if report:
        season.save(report, ".html")
    if as_json:
        _print_json(season, paths)
    else:
        _print_plans(season)
        pages = f", and their pages to {report}" if report else ""
        count = sum(map(len, season.days))
        print(f"Wrote {len(paths)} schedule(s) for {count} day(s) to {out}{pages}")


def _print_json(season: "Season", paths: list[Path]) -> None:
    plans = [
        {
            "day": plan.day.name,
            "days": names,
            "policy": plan.policy,
            "out": path,
            "against_today": plan.against_today and plan.against_today.to_dict(),
            "planned": stovsp.evaluate(plan.day, plan).to_dict(),
        }
        for plan, names, path in zip(season.plans, season.days, paths, strict=True)
    ]
    print_json({"plans": plans})


def _print_plans(season: "Season") -> None:
    frame = season.to_frame()
    if (frame["days"] == 1).all():
        del frame["days"]
    if "worse" in frame:
        frame["worse"] = frame["worse"].replace("", "nothing").str.replace("_", " ")
    print_frame(frame.drop(columns="scored_on", errors="ignore"))
    if "knock_on_plan" in frame:
        print(
            f"Knock-on is in minutes a day, on {' or '.join(frame['scored_on'].dropna().unique())}."
        )
    for plan in season.plans:
        if breaches := stovsp.evaluate(plan.day, plan).breaches:
            print(f"{plan.day.name}: {len(breaches)} breach(es) of the rules, listed by --json")
