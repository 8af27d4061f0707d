"""Follow each run through the snapshots of an archive, in whatever order they come."""

from collections import defaultdict
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from stovsp.errors import InputError
from stovsp.problem.sizes import MAX_ARCHIVE_TRIPS
from stovsp.problem.timetable import clock_text
from stovsp.sources.history import entities
from stovsp.sources.history.accounts import Account, Outcome, Sighting, State
from stovsp.sources.history.entities import Vehicle, measured_at, text, trip_named
from stovsp.sources.history.matching import (
    HOUR,
    MISFITS,
    Clues,
    Matcher,
    Named,
    Run,
    service_zero,
    warn_if_out_of_date,
)
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.positions import Fix, read_fix
from stovsp.sources.history.reports import Basis, End, Report
from stovsp.sources.history.updates import Update, any_time

ADDED = "added, with no timetable"
_COPY = "a copy of a trip, with no trip update to say of which"
_OLDEST_FIX = HOUR  # feeds go on listing a parked vehicle, with its last trip
_MOST_AWAY = 6 * HOUR  # from its timetable, for a position to be of that run

Key = tuple[int, str]  # a date, and a task id or the name of an unmatched trip


class Sightings:
    """`days` has each date's runs by task id, and `unmatched` why the timetable lacks others.

    `added` has the newest report on the end of each trip that has no timetable.
    `add` each snapshot, and then `finish`. With `keep`, every update and fix of each run is held.
    """

    def __init__(self, planned: Planned, zone: ZoneInfo, keep: bool = False) -> None:
        self.planned = planned
        self.zone = zone
        self.calls = lru_cache(maxsize=4096)(planned.calls)
        self.days: dict[int, dict[str, Sighting]] = defaultdict(dict)
        self.unmatched: dict[Key, str] = {}
        self.kept: dict[Key, list[tuple[Vehicle, Update | Fix]]] = defaultdict(list)
        self.added: dict[Key, tuple[Report, Vehicle]] = {}
        self.latest = 0
        self._keep = keep
        self._matcher = Matcher(planned, zone)
        self._versions: set[str] = set()
        self._ids_by_label: dict[str, set[str]] = defaultdict(set)
        # An update may say which run an id stands for, where a position has only that id.
        self._aliases: dict[str, set[Run]] = defaultdict(set)
        self._strays: dict[Key, dict[Vehicle, Account]] = defaultdict(lambda: defaultdict(Account))

    def add(self, message: Any) -> None:
        published = entities.published_at(message)
        self.latest = max(self.latest, published)
        if version := text(message.header.feed_version):
            self._versions.add(version)
        for entity in message.entity:
            if entity.HasField("trip_update") and not entity.is_deleted:
                self._add_update(entity.trip_update, published)
            if entity.HasField("vehicle") and not entity.is_deleted:
                self._add_position(entity.vehicle, published)
        if self._runs() + len(self.unmatched) > MAX_ARCHIVE_TRIPS:
            raise InputError(
                f"the archive has more trips than the limit of {MAX_ARCHIVE_TRIPS:,}; "
                "import fewer days at a time"
            )

    def finish(self) -> None:
        """Join what was said under different names, and warn if the feed looks out of date."""
        for key, accounts in self._strays.items():
            self._adopt(key, accounts)
        for date, name in list(self.unmatched):
            # A copy is often sent as an added trip too.
            aliased = any(run.date == date for run in self._aliases.get(name, ()))
            if aliased or name in self.days.get(date, ()):
                del self.unmatched[date, name]
        renamed = 0
        for runs in self.days.values():
            for seen in runs.values():
                renamed += seen.renamed
                for vehicle in list(seen.accounts):
                    if (known := self.identified(vehicle)) != vehicle:
                        seen.accounts[known] = seen.account(known) + seen.accounts.pop(vehicle)
        lost = sum(why in MISFITS for why in self.unmatched.values())
        warn_if_out_of_date(self.planned, self._runs() + lost, renamed, lost, self._versions)

    def identified(self, vehicle: Vehicle) -> Vehicle:
        """A vehicle that has only a label is the one that has that label elsewhere."""
        ids = self._ids_by_label.get(vehicle.label, set())
        return Vehicle(*ids) if len(ids) == 1 else vehicle

    def zero(self, run: Run) -> int:
        """The moment from which the calls of the run's trip count their seconds."""
        return service_zero(run.date, self.zone) + run.shift

    def outcome(self, seen: Sighting) -> Outcome:
        run = seen.run[1]
        return seen.outcome(self.calls(run.trip_id), self.zero(run))

    def _runs(self) -> int:
        return sum(map(len, self.days.values()))

    def _add_update(self, message: Any, published: int) -> None:
        relation = message.trip.schedule_relationship
        copy = message.trip_properties if relation == entities.DUPLICATED else None
        named, vehicle = trip_named(message.trip, copy), self._vehicle(message)
        stops = (text(stop.stop_id) for stop in message.stop_time_update)
        clues = Clues(published, any_time(message), bool(vehicle.name), stops)
        added = relation in (entities.ADDED, entities.NEW)
        run = ADDED if added else self._matcher.match(named, clues)
        if isinstance(run, str):
            key = self._leave(named, published, run)
            if added and clues.event and vehicle.name:
                measured = measured_at(message, published)
                end = Report(measured, published, Basis.STATED, clues.event - measured, clues.event)
                self._add_end(key, end, vehicle)
            return
        seen = self._sighting(run, named, published)
        update = Update(message, self.calls(run.trip_id), self.zero(run), published)
        if relation in (entities.CANCELED, entities.DELETED) or update.skips_every_stop():
            seen.state = max(seen.state, (published, State.CANCELLED))
            return
        if self._keep:
            self.kept[run.date, run.task].append((vehicle, update))
        tracked = bool(vehicle.name) or update.measured < published
        repeats = not tracked and update.is_on_the_second()
        if entities.is_rerouted(message.trip):
            seen.state = max(seen.state, (published, State.REROUTED))
        elif not (repeats or update.only_skips()):
            seen.state = max(seen.state, (published, State.RUNNING))
        if repeats:
            account = seen.repeats = seen.repeats or Account()
        else:
            account = seen.account(vehicle)
        departure = update.departure()
        account.record(End.DEPARTURE, departure)
        account.record(End.ARRIVAL, update.arrival())
        account.seen(update.measured)
        due = published >= update.zero + update.calls.departures[0]
        account.in_updates |= due
        seen.tracked |= tracked
        seen.begun |= due or bool(departure and departure.observed)

    def _add_end(self, key: Key, end: Report, vehicle: Vehicle) -> None:
        if key not in self.added or end > self.added[key][0]:
            self.added[key] = end, vehicle
        elif end == self.added[key][0] and vehicle != self.added[key][1]:
            self.added[key] = end, entities.NO_VEHICLE

    def _add_position(self, message: Any, published: int) -> None:
        relation = message.trip.schedule_relationship
        named, vehicle = trip_named(message.trip), self._vehicle(message)
        time = measured_at(message, published)
        on_a_trip = named.trip_id or (named.route and named.start >= 0)
        withdrawn = relation in (entities.CANCELED, entities.DELETED)
        if not on_a_trip or withdrawn or published - time > _OLDEST_FIX:
            return
        clues = Clues(time, time, True, [text(message.stop_id)])
        reasons = {entities.ADDED: ADDED, entities.NEW: ADDED, entities.DUPLICATED: _COPY}
        run = reasons.get(relation) or self._matcher.match(named, clues)
        if isinstance(run, str):
            self._strays[self._leave(named, time, run)][vehicle].seen(time)
            return
        if self._matcher.away(run, time) > _MOST_AWAY:
            return
        seen = self._sighting(run, named, published)
        calls, zero = self.calls(run.trip_id), self.zero(run)
        fix = read_fix(message, calls, zero, time)
        if self._keep:
            self.kept[run.date, run.task].append((vehicle, fix))
        if entities.is_rerouted(message.trip):
            seen.state = max(seen.state, (published, State.REROUTED))
        account = seen.account(vehicle)
        account.seen(time)
        account.follow(fix)
        seen.begun |= time >= zero + calls.departures[0]

    def _vehicle(self, message: Any) -> Vehicle:
        vehicle = entities.vehicle_of(message)
        if vehicle.id and vehicle.label:
            self._ids_by_label[vehicle.label].add(vehicle.id)
            return Vehicle(vehicle.id)
        return vehicle

    def _sighting(self, run: Run, named: Named, published: int) -> Sighting:
        runs = self.days[run.date]
        if run.task not in runs:
            runs[run.task] = Sighting((published, run))
        seen = runs[run.task]
        seen.run = max(seen.run, (published, run))
        renamed = named.trip_id not in ("", run.trip_id)
        seen.renamed |= renamed
        if renamed or named.copy_id:
            self._aliases[named.copy_id or named.trip_id].add(run)
        return seen

    def _leave(self, named: Named, moment: int, why: str) -> Key:
        start = clock_text(named.start / 60) if abs(named.start) >= 0 else ""
        name = named.copy_id or named.trip_id or f"{named.route}@{start}"
        key = self._matcher.date_said(named, moment)[0], name
        self.unmatched[key] = min(why, self.unmatched.get(key, why))
        return key

    def _adopt(self, key: Key, accounts: dict[Vehicle, Account]) -> None:
        """Give the vehicles that were seen on an unmatched id to the run that it stands for."""
        for vehicle, account in accounts.items():
            runs = {
                (run.date, run.task)
                for run in self._aliases.get(key[1], ())
                if self._matcher.away(run, account.last) <= _MOST_AWAY
            }
            if len(runs) == 1:
                date, task = runs.pop()
                seen = self.days[date][task]
                seen.accounts[vehicle] = seen.account(vehicle) + account
                self.unmatched.pop(key, None)
