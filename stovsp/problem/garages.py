"""A day's garages, chargers and types of vehicle, and the numbers that they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stovsp.errors import InputError, nearest
from stovsp.problem.places import Places, TravelTimes
from stovsp.problem.range import FAR, HOME, LEG, GarageTables
from stovsp.problem.rules import Rules
from stovsp.problem.timetable import Timetable
from stovsp.problem.type_choice import TypeChoice

PLENTY = 10**9


@dataclass(frozen=True)
class Depot:
    """At most so many `vehicles` begin and end the day at `place`. A blank type is any."""

    place: str
    vehicles: int | None = None
    vehicle_type: str = ""


@dataclass(frozen=True)
class Charger:
    place: str
    kw: float
    plugs: int | None = None


@dataclass(frozen=True)
class VehicleType:
    """With no battery, it has no limit on range. Other values that are None are the day's."""

    name: str
    battery_kwh: float | None = None
    kwh_per_km: float | None = None
    reserve_kwh: float | None = None


@dataclass(frozen=True, eq=False)
class Garages:
    """The names behind the numbers of `tables`. `places` and `types` have an entry for each home.

    A plan `chooses_types` where no task asks for one, or the tasks leave it a `choice`. `measured`
    is whether distances are known.
    """

    tables: GarageTables
    depots: Sequence[Depot]
    chargers: Sequence[Charger]
    places: list[str]
    types: list[str]
    chooses_types: bool
    measured: bool
    choice: TypeChoice | None = None

    @property
    def electric(self) -> bool:
        return bool(np.isfinite(self.tables.homes["room"]).any())

    def counts(self, homes: np.ndarray) -> np.ndarray:
        """What vehicles with these `homes` take of each entry of `tables.most`."""
        chosen = self.tables.homes[homes]
        return np.bincount(
            np.append(chosen["row"], chosen["type"]), minlength=len(self.tables.most)
        )

    def of_tasks(self, tasks: np.ndarray) -> "Garages":
        tables = self.tables
        rows = {name: getattr(tables, name)[tasks] for name in ("to", "on", "km", "spent")}
        columns = {name: getattr(tables, name).take(tasks, axis=1) for name in ("out", "back")}
        return replace(self, tables=tables._replace(**rows, **columns))


def chargers_in_force(listed: Sequence[Charger], rules: Rules) -> list[Charger]:
    """The table's, as the rules change them. One with no power or no plug is not there."""
    found = {each.place: each for each in listed}
    for place, kw in rules.charger_kw.items():
        found[place] = replace(found.get(place, Charger(place, kw)), kw=kw)
    for place, plugs in rules.charger_plugs.items():
        if place not in found:
            raise InputError(f"charger_plugs: {place!r} has no charger{nearest(place, found)}")
        found[place] = replace(found[place], plugs=plugs)
    return [each for each in found.values() if each.kw > 0 and each.plugs != 0]


def make_garages(
    tasks: Timetable,
    places: Places,
    rules: Rules,
    travel: TravelTimes,
    *,
    depots: Sequence[Depot] = (),
    chargers: Sequence[Charger] = (),
    types: Sequence[VehicleType] = (),
    choice: TypeChoice | None = None,
) -> Garages:
    sites = list(dict.fromkeys(depot.place for depot in depots)) or [""]
    asked = sorted(set(tasks.vehicle_type))
    offered = dict.fromkeys([*(t.name for t in types), *(d.vehicle_type for d in depots)])
    chosen = [name for name in offered if name] if asked == [""] else []
    chosen = choice.names if choice else chosen
    of_type = choice.most if choice else rules.type_vehicles
    names, listed = chosen or asked, {each.name: each for each in types}
    rows = depots or [Depot("")]
    homes = [
        (row, depot, kind)
        for row, depot in enumerate(rows)
        for kind, name in enumerate(names)
        if depot.vehicle_type in ("", name)
        and 0 not in (depot.vehicles, rules.type_vehicles.get(name))
    ]
    records = np.array(
        [
            (
                sites.index(depot.place),
                0 if chosen else kind,
                1 << kind if choice else 1,
                row,
                len(rows) + kind,
                *_battery(listed.get(names[kind]), rules),
            )
            for row, depot, kind in homes
        ],
        HOME,
    )
    most = [PLENTY if depot.vehicles is None else depot.vehicles for depot in rows]
    most += [of_type.get(name, PLENTY) for name in names]
    measured = rules.max_block_km is not None or bool(np.isfinite(records["room"]).any())
    distance = _distances(places, rules, list(travel.number), measured)

    def legs(these: Sequence[str] | np.ndarray, those: Sequence[str] | np.ndarray) -> np.ndarray:
        a, b = (np.array([travel.number.get(p, 0) for p in each], int) for each in (these, those))
        found = np.zeros((len(a), len(b)), LEG)
        if depots or (these is not sites and those is not sites):
            found["minutes"] = np.minimum(travel(a[:, None], b[None]), FAR)
            found["km"] = np.minimum(distance(a[:, None], b[None]), FAR) * measured
        return found

    plugged = [each.place for each in chargers]
    tables = GarageTables(
        homes=records,
        most=np.array(most),
        has_depot=bool(depots),
        out=legs(sites, tasks.origin),
        back=legs(tasks.destination, sites).T.copy(),
        to=legs(tasks.destination, plugged),
        on=legs(plugged, tasks.origin).T.copy(),
        home=legs(plugged, sites),
        away=legs(sites, plugged),
        tops_up=rules.top_up and bool(depots),
        rate=np.array([each.kw / 60 for each in chargers], float),
        plugs=np.array([each.plugs or PLENTY for each in chargers], np.int64),
        km=_task_km(tasks, distance) if measured else np.zeros(len(tasks)),
        spent=np.zeros(len(tasks)),
        roads=distance.roads,
    )
    where, what = [depot.place for _, depot, _ in homes], [names[kind] for *_, kind in homes]
    return Garages(tables, depots, chargers, where, what, bool(chosen), measured, choice)


def _battery(kind: VehicleType | None, rules: Rules) -> tuple[float, float, float]:
    """The charge that may be used, the reserve, and the use for each km."""
    kind = kind or VehicleType("", rules.battery_kwh)
    if kind.battery_kwh is None:
        return np.inf, 0.0, 0.0
    whose = f"vehicle type {kind.name!r}: " * bool(kind.name)
    per_km = rules.kwh_per_km if kind.kwh_per_km is None else kind.kwh_per_km
    reserve = rules.reserve_kwh if kind.reserve_kwh is None else kind.reserve_kwh
    if per_km is None:
        raise InputError(f"{whose}battery_kwh is set, so set kwh_per_km too")
    if reserve >= kind.battery_kwh:
        raise InputError(
            f"{whose}reserve_kwh = {reserve:g}: should be less than battery_kwh, "
            f"{kind.battery_kwh:g}"
        )
    return kind.battery_kwh - reserve, reserve, per_km


def _distances(places: Places, rules: Rules, names: list[str], needed: bool) -> TravelTimes:
    """From the `km` of the travel table, else from positions, else from minutes and speed."""
    km = dict(places.km) if needed else {}
    for (a, b), minutes in places.travel.items() if needed else ():
        if (a, b) not in km and not (a in places.points and b in places.points):
            if rules.speed_kmh is None:
                raise InputError(
                    f"the run from {a} to {b} has no distance. Give travel.csv a column km, or "
                    "give the places positions, or set speed_kmh"
                )
            km[a, b] = minutes * rules.speed_kmh / 60
    return TravelTimes(
        names, replace(places, travel=km), rules.model_copy(update={"speed_kmh": 60})
    )


def _task_km(tasks: Timetable, distance: TravelTimes) -> np.ndarray:
    given = tasks.numbers("km")
    a, b = (np.array([distance.number[p] for p in at]) for at in (tasks.origin, tasks.destination))
    km = np.where(np.isnan(given), distance(a, b), given)
    for task in np.flatnonzero(np.isinf(km) | (np.isnan(given) & (a == b) & (tasks.length > 0))):
        why = "it ends where it begins" if a[task] == b[task] else "its places have no positions"
        raise InputError(f"task {tasks.ids[task]!r} needs a value in the column km, as {why}")
    return km
