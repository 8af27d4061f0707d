"""Moments of a day in progress: from the times that people give to its one clock, and back."""

import datetime
import logging
import re
from zoneinfo import ZoneInfo

import numpy as np

from stovsp.errors import InputError, nearest
from stovsp.problem.day import Day
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.clocks import place_zone, utc_offset, utc_offsets, zone_named
from stovsp.sources.files.table import Table
from stovsp.sources.files.times import DAY, Moments, clock_minutes, read_times

log = logging.getLogger(__name__)

Moment = str | float | datetime.time | datetime.datetime


def read_moment(value: Moment, day: Day, name: str) -> float:
    """Minutes on the day's one clock. Messages call the value by its `name`.

    Text is a time, which a place or a time zone may follow. A number is taken to be on the one
    clock already, unless the day's `time_unit` is hhmm.
    """
    source = f"{name} = {str(value)[:80]!r}"
    if isinstance(value, int | float | np.number) and day.rules.time_unit != "hhmm":
        return _within_reach(float(value), day, source)
    text, place, zone = _split(_as_text(value, day), day, source)
    moment = _read_time(text, day, source)
    wall = moment.since(day_ordinal(day))
    _within_reach(wall[0], day, source)
    if place:
        minutes = on_day_clock(day, wall, moment.offset, np.array([place], dtype=object))[0]
    elif day.rules.clock != "local":
        minutes = wall[0]
        warn_of_utc(day, source, moment.offset)
    elif zone or np.isfinite(moment.offset[0]):
        ahead = utc_offset(zone, day_ordinal(day), wall[0]) if zone else moment.offset[0]
        minutes = wall[0] - ahead + _ahead_of_utc(day)
    else:
        example = day.tasks.origin[0]
        raise InputError(
            f"{source}: this day is on local clocks, so the time needs a place or a time zone, as "
            f"in '{text} {example}' or '{text} {_zone_of(day, example).key}'"
        )
    undated = np.isnan(moment.date[0] + day_ordinal(day))
    if undated and minutes < day.tasks.start.min() and minutes + DAY <= day.tasks.start.max():
        log.warning("%s is taken as after midnight, as tasks are still to start then", source)
        minutes += DAY
    return float(minutes)


def moment_text(minutes: float, day: Day, place: str) -> str:
    """The local time at `place`, to the minute. Hours may pass 24, as in the timetable."""
    if day.rules.clock == "local":
        midnight = datetime.datetime.fromordinal(int(day_ordinal(day))).replace(tzinfo=datetime.UTC)
        instant = midnight + datetime.timedelta(minutes=minutes - _ahead_of_utc(day))
        local = instant.astimezone(_zone_of(day, place)).replace(tzinfo=datetime.UTC)
        wall = round((local - midnight).total_seconds() / 60)
    else:
        wall = round(minutes + _stated_offset(day, place, minutes))
    return clock_text(wall) if wall >= 0 else f"{clock_text(wall % DAY)} the day before"


def on_day_clock(day: Day, wall: np.ndarray, stated: np.ndarray, places: np.ndarray) -> np.ndarray:
    """From the `wall` clocks at `places`. A `stated` offset from UTC comes before a place's own.

    A day on a single clock does not know its zone, so it can make no use of a stated offset.
    """
    if day.rules.clock == "local":
        own = utc_offsets(places, wall, day_ordinal(day), day.places.timezones)
        return wall - np.where(np.isnan(stated), own, stated) + _ahead_of_utc(day)
    if not (day.tasks.start_offset.any() or day.tasks.end_offset.any()):
        return wall
    return wall - np.array([_stated_offset(day, *each) for each in zip(places, wall, strict=True)])


def warn_of_utc(day: Day, source: str, stated: np.ndarray) -> None:
    if day.rules.clock != "local" and (stated == 0).any():
        log.warning(
            "%s: the day has no time zone, so a time in UTC is read as it stands. Give it on the "
            "timetable's clock, if that is another",
            source,
        )


def day_ordinal(day: Day) -> float:
    """NaN for a day with no date."""
    return day.rules.date.toordinal() if day.rules.date else np.nan


def _ahead_of_utc(day: Day) -> float:
    """Of the one clock of a day on local clocks. Any task's two starts show it."""
    tasks = day.tasks
    local = tasks.start[0] + tasks.start_offset[0]
    ahead = utc_offset(_zone_of(day, tasks.origin[0]), day_ordinal(day), local)
    return float(ahead - tasks.start_offset[0])


def _zone_of(day: Day, place: str) -> ZoneInfo:
    if (zone := place_zone(place, day.places.timezones)) is None:
        raise InputError(
            f"{day.name}: {place!r} is no airport code, so give its timezone in places.csv"
        )
    return zone


def _stated_offset(day: Day, place: str, minutes: float) -> float:
    """A timetable of timestamps gives a place an offset, at each time that a task is there."""
    tasks = day.tasks
    there = np.append(tasks.origin, tasks.destination) == place
    if not there.any():
        return 0.0
    away = np.abs(np.append(tasks.start, tasks.end) - minutes)[there]
    return float(np.append(tasks.start_offset, tasks.end_offset)[there][away.argmin()])


def _as_text(value: Moment, day: Day) -> str:
    if isinstance(value, datetime.time) and value.tzinfo and day.rules.date:
        # A zone has an offset only on some date.
        return datetime.datetime.combine(day.rules.date, value).isoformat().partition("T")[2]
    return str(value).strip()


def _split(text: str, day: Day, source: str) -> tuple[str, str | None, ZoneInfo | None]:
    """The time, and the place or the zone that follows it."""
    splits = [(text[: gap.start()], text[gap.end() :]) for gap in re.finditer(r"\s+", text)]
    places = day.known_places
    for time, rest in splits:
        if place := next((each for each in (rest, rest.upper()) if each in places), None):
            return time, place, None
    if splits and np.isnan(clock_minutes(text)):
        time, rest = splits[-1]
        if zone := zone_named(rest):
            return time, None, zone
        if np.isfinite(clock_minutes(time)):
            raise InputError(
                f"{source}: {rest!r} is neither a time zone, such as America/Chicago, nor a place "
                f"of the day{nearest(rest, places)}"
            )
    return text, None, None


def _read_time(text: str, day: Day, source: str) -> Moments:
    table = Table(source, {"time": np.array([text], dtype=object)}, np.array([1]))
    advice = "write it as H:MM, or as YYYY-MM-DD H:MM"
    try:
        (moment,) = read_times(table, ("time",), day.rules.time_unit, None)
    except InputError:
        raise InputError(f"{source}: can be read in two ways; {advice}") from None
    # A table may write midnight as a date alone, but here that is a time left out.
    if np.isnan(moment.minutes[0]) or np.isfinite(moment.date[0]) > np.isfinite(
        clock_minutes(text)
    ):
        raise InputError(f"{source}: is not a time; {advice}")
    return moment


def _within_reach(minutes: float, day: Day, source: str) -> float:
    first, last = min(day.tasks.start.min(), 0), max(day.tasks.end.max(), DAY)
    if not first - DAY / 4 <= minutes <= last + DAY / 4:
        raise InputError(f"{source}: is not within the day {day.rules.date or day.name}")
    return minutes
