"""The training and test days that a study names."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from stovsp.delays.source import Use
from stovsp.delays.stress import Stress
from stovsp.errors import InputError
from stovsp.policy.model import Model
from stovsp.policy.prepare import draw
from stovsp.problem.day import Day
from stovsp.sources.city.generator import generate_day
from stovsp.sources.files.day_reader import (
    day_files,
    find_days,
    read_day,
    stored_rules,
    with_work_rules_in,
)
from stovsp.sources.files.reader import reading_errors
from stovsp.sources.files.table import Reading
from stovsp.sources.gtfs.days import import_gtfs
from stovsp.sources.gtfs.feed import open_feed
from stovsp.sources.gtfs.sites import Beside
from stovsp.sources.gtfs.trips import Filters
from stovsp.sources.history.days import import_history
from stovsp.study.repeats import distinct_days
from stovsp.study.studies.design import Study

_GENERATED = 5  # days of each size, unless the split says otherwise
_FIRST_TEST_DAY = 9000  # numbered apart, so that more training days leave the test days alone


def located(folder: Path, name: str) -> Path:
    """Relative to the study file, after `~` and `$VARIABLES` are filled in."""
    return folder / Path(os.path.expandvars(name)).expanduser()


def content_hash(study: Study, folder: Path) -> str:
    digest = hashlib.sha256()
    for path in (located(folder, name) for name in study.days.paths):
        files = [path]
        if path.is_dir() and study.days.gtfs:
            files = sorted(path.rglob("*.txt"))
        elif path.is_dir():
            files = [file for day in find_days([path]) for file in day_files(day).values()]
        for file in files:
            with reading_errors(file), file.open("rb") as stream:
                digest.update(str(file.relative_to(path)).encode())
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    named = [with_work_rules_in(folder, study.rules.given())]
    named += map(stored_rules, find_days(located(folder, name) for name in study.days.folders))
    for file in (Path(rules.get("work_rules") or "") for rules in named):
        with reading_errors(file):
            digest.update(file.read_bytes() if file.is_file() else b"")
    return digest.hexdigest()


def study_days(study: Study, folder: Path, testing: bool, model: Model | None = None) -> list[Day]:
    source, split = study.days, study.split
    if source.tasks:
        count = (split.test if testing else split.train) or _GENERATED
        if not testing and split.train == 0:
            raise InputError("split.train = 0 leaves no day to train on")
        days = [
            generate_day(study.city, size, source.scenarios, source.outcomes, study.seed, number)
            for size in (source.test_tasks if testing else ()) or source.tasks
            for number in range(testing * _FIRST_TEST_DAY, testing * _FIRST_TEST_DAY + count)
        ]
        return [day.with_rules(**with_work_rules_in(folder, study.rules.given())) for day in days]
    days = distinct_days(named_days(study, folder, model))
    if split.test_from:
        if undated := [day.name for day in days if day.rules.date is None]:
            raise InputError(f"split.test_from needs dates, and {undated[0]} has none")
        days.sort(key=lambda day: str(day.rules.date))
        count = sum(str(day.rules.date) < str(split.test_from) for day in days)
    elif split.train is not None:
        count = split.train
    elif len(days) == 1 and not days[0].outcomes:
        return days  # a lone timetable is tested on fresh draws
    else:
        count = 0 if study.model else len(days) // 2
    chosen = days[count:][: split.test] if testing else days[:count]
    if not chosen:
        raise InputError(
            f"the split of {len(days)} day(s) leaves none to {'test' if testing else 'train'} on"
        )
    return chosen


def foreseen(day: Day, stress: Stress, seed: int) -> Day:
    """The day as it is when the stress is known in advance."""
    if stress == Stress():
        return day
    if day.rules.assume and not (day.scenarios or day.outcomes):
        drawn = [draw(day, None, seed, use) for use in (Use.PLANNING, Use.SCORING)]
        day = replace(day, scenarios=drawn[0], outcomes=drawn[1])
    return stress.foreseen(day)


def named_days(study: Study, folder: Path, model: Model | None) -> list[Day]:
    """All the days in the study's files, before any split."""
    source, rules = study.days, with_work_rules_in(folder, study.rules.given())
    paths = [located(folder, name) for name in source.paths]
    reading = Reading(source.encoding, source.columns, source.date_order)
    if source.gtfs:
        filters = Filters(source.routes, source.agencies, source.modes)
        beside = Beside(**{role: located(folder, name) for role, name in source.beside.items()})
        days = import_gtfs(
            open_feed(paths[0], reading),
            source.dates,
            rules,
            filters=filters,
            terminal_metres=source.terminal_metres,
            beside=beside,
        ).days
    elif source.history:
        days = import_history(
            [located(folder, name) for name in source.history],
            rules,
            reading,
            carriers=source.carriers,
            timezone=source.timezone,
            context=source.keep,
            feed=located(folder, source.feed) if source.feed else None,
            types=located(folder, source.types) if source.types else None,
            aircraft=source.aircraft,
        ).days
    else:
        days = [read_day(path, rules, reading, model) for path in find_days(paths)]
    reading.check_columns()
    return days
