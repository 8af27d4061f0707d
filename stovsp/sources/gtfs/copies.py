"""The forms that each trip takes over its dates, and the services on which they run.

A row of trips.txt has one block and one set of times, so a trip needs a row for each form.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from stovsp.problem.schedule import unused_name
from stovsp.sources.gtfs.block_ids import Named, Trip
from stovsp.sources.gtfs.rewrite import date_text

Dates = frozenset[int]  # ordinals


class NewTimes(NamedTuple):
    """Minutes by which a trip moves, takes longer, and stands less at its first and last stop."""

    shift: float = 0.0
    added: float = 0.0
    cut_before: float = 0.0
    cut_after: float = 0.0


Form = tuple[str, str, NewTimes]  # task, block and times


@dataclass(frozen=True)
class Copy:
    """A trip as it runs on some dates. One copy of a trip may have the trip's own id.

    `task` is the trip's id, or for a trip with frequencies that of one run.
    """

    id: str
    task: str
    block: str
    times: NewTimes
    service: str
    dates: Dates


@dataclass(frozen=True)
class Service:
    """The dates of the service `base` less `dates`; or, with no base, `dates` alone."""

    base: str | None
    dates: Dates


def unchanged(name: str, trip: Trip) -> list[Copy]:
    """The copies of a trip that runs as the feed has it."""
    return [Copy(name, name, trip.block, NewTimes(), trip.service, trip.dates)]


def make_copies(
    named: list[Named], trips: Mapping[str, Trip], asked: Dates, whole_services: bool
) -> dict[str, list[Copy]]:
    """The copies of each planned trip, all still on the trip's own service.

    The trip's id stays with its old form if it runs on dates that were not `asked` for, and else
    with the form that has most dates. With `whole_services`, any change gives the planned dates
    their own copy of every trip of the services that it touches. A trip has no copy for a date on
    which it is cancelled, and so none at all if it runs on no other.
    """
    forms: dict[str, dict[Form, Dates]] = defaultdict(dict)
    cancelled: dict[str, Dates] = defaultdict(frozenset)
    join, less = cache(frozenset.union), cache(frozenset.difference)  # trips share their dates
    for each in named:
        runs = each.blocking.tasks[["task_id", "trip_id", *NewTimes._fields]]
        for task, trip, *times in runs.itertuples(index=False):
            if task in each.blocking.cancelled:
                cancelled[trip] = join(cancelled[trip], each.blocking.dates)
                forms.setdefault(trip, {})
                continue
            form = task, each.block_of.get(task, ""), NewTimes(*times)
            forms[trip][form] = join(forms[trip].get(form, frozenset()), each.blocking.dates)
    old = {name: (name, trip.block, NewTimes()) for name, trip in trips.items()}
    apart = whole_services and any(set(planned) != {old[name]} for name, planned in forms.items())
    if apart:
        touched = {trips[name].service for name in forms}
        forms |= {
            n: {old[n]: asked} for n, t in trips.items() if t.service in touched and n not in forms
        }
    taken = set(trips)
    copies: dict[str, list[Copy]] = {}
    for name, planned in forms.items():
        trip = trips[name]
        rest = less(trip.dates, cancelled[name], *planned.values())
        if rest and not apart:
            rest = join(rest, planned.pop(old[name], frozenset()))
        every = [*([(old[name], rest)] if rest else []), *planned.items()]
        own = [i for i, (form, _) in enumerate(every) if form[0] == name]
        most = max(own, key=lambda i: len(every[i][1]), default=None)
        keeper = 0 if less(rest, asked) else most
        copies[name] = []
        for i, (form, dates) in enumerate(every):
            wanted = f"{form[0]}_{date_text(min(dates))}"
            copy_id = name if i == keeper else unused_name(wanted, taken)
            copies[name].append(Copy(copy_id, *form, trip.service, dates))
    return copies


def with_services(
    copies: Mapping[str, list[Copy]],
    trips: Mapping[str, Trip],
    fixed: Collection[str],
    ids: set[str],
) -> tuple[dict[str, list[Copy]], dict[str, Service]]:
    """Each copy on a service that has just its dates, and the services that are new or cut down.

    A service takes the dates on which most of its trips keep their ids, unless it is `fixed`.
    """
    touched = {trips[name].service for name in copies}
    every = {
        name: copies.get(name, unchanged(name, trip))
        for name, trip in trips.items()
        if trip.service in touched
    }
    votes = {trips[name].service: Counter({trips[name].dates: 0}) for name in copies}
    for name, copy in ((name, copy) for name, each in every.items() for copy in each):
        votes[copy.service][copy.dates] += copy.id == name and copy.service not in fixed
    dates = {service: count.most_common(1)[0][0] for service, count in votes.items()}
    services: dict[str, Service] = {}
    taken = set(ids)

    @cache
    def service_for(base: str | None, whole: Dates, runs: Dates) -> str:
        name = unused_name(f"{base}_stovsp" if base else f"stovsp_{date_text(min(runs))}", taken)
        services[name] = Service(base, whole - runs if base else runs)
        return name

    def placed(name: str, copy: Copy) -> Copy:
        if copy.dates == dates[copy.service]:
            return copy
        if copy.id == name:
            return replace(copy, service=service_for(copy.service, trips[name].dates, copy.dates))
        return replace(copy, service=service_for(None, frozenset(), copy.dates))

    for service, whole in {trips[name].service: trips[name].dates for name in copies}.items():
        if whole != dates[service]:
            services[service] = Service(service, whole - dates[service])
    return {name: [placed(name, copy) for copy in each] for name, each in every.items()}, services
