"""How close the arrivals that are read from vehicle positions come, on a real network's stops."""

import datetime
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from google.transit.gtfs_realtime_pb2 import FeedMessage

from benchmarks.common import publish, real_data
from stovsp.sources.files.table import Reading
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import clock_minutes
from stovsp.sources.history.matching import service_zero
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.realtime import realtime_tables

DATE = datetime.date(2026, 8, 18).toordinal()
BLOCKS = 40
NOISE = 15 / 111_195  # degrees: 15 metres


def drive(planned, rng):
    """For each bus, its trips in order, with the true time at each stop."""
    trips = pd.DataFrame(planned.trips.values(), index=list(planned.trips))
    trips = trips[[planned.runs_on(trip, DATE) for trip in planned.trips.values()]]
    buses = {}
    for block in rng.choice(sorted(set(trips["block"]) - {""}), BLOCKS, replace=False):
        free, buses[block] = 0, []
        for name in trips[trips["block"] == block].sort_values("start").index:
            calls = planned.calls(name)
            legs = np.maximum(np.diff(calls.arrivals), 20)
            pace = rng.lognormal(0.03, 0.08) * rng.lognormal(0, 0.25, len(legs))
            times = max(calls.departures[0], free) + np.append(0, np.cumsum(legs * pace))
            buses[block].append((name, calls, times))
            free = times[-1]
    return buses


def write_archive(folder, buses, zero, *, every, lingers, numbered, rng):
    """A bus stays on its trip for `lingers` seconds after it ends, or until its next one leaves."""
    messages = {}
    for bus, trips in buses.items():
        since = trips[0][2][0] - 300
        leaving = [times[0] for _, _, times in trips[1:]] + [np.inf]
        for (name, calls, times), next_start in zip(trips, leaving, strict=True):
            until = min(times[-1] + lingers, next_start)
            lat, lon = np.array([calls.points[stop] for stop in calls.stops]).T
            for now in range(every * int(np.ceil(since / every)), int(np.ceil(until)), every):
                if now not in messages:
                    header = {"gtfs_realtime_version": "2.0", "timestamp": zero + now}
                    messages[now] = FeedMessage(header=header)
                said = messages[now].entity.add(id=bus).vehicle
                said.trip.trip_id, said.vehicle.id = name, bus
                said.position.latitude = np.interp(now, times, lat) + rng.normal(0, NOISE)
                said.position.longitude = np.interp(now, times, lon) + rng.normal(0, NOISE)
                if numbered:
                    call = min(int(np.searchsorted(times, now)), calls.last)
                    said.current_stop_sequence = int(calls.sequences[call])
                    said.current_status = 2 if times[0] < now < times[-1] else 1
            since = until
    for now, message in messages.items():
        (folder / f"{now}.pb").write_bytes(message.SerializeToString())


def errors(folder, planned, buses):
    """Seconds by which each arrival that was used is later than the true one."""
    (table,) = realtime_tables([folder], planned, Tally())
    truth = {name: (bus, times[-1]) for bus, trips in buses.items() for name, _, times in trips}
    vehicles, arrivals = zip(*(truth[task] for task in table["task_id"]), strict=True)
    assert list(vehicles) == list(table["vehicle"])
    late = 60 * table.convert("actual_end", clock_minutes) - arrivals
    return late[np.isfinite(late)], len(truth)


def main():
    logging.disable(logging.WARNING)
    planned = Planned(real_data() / "gtfs" / "vilnius.zip", Reading(), None)
    rng = np.random.default_rng(0)
    buses, zero, rows = drive(planned, rng), service_zero(DATE, planned.zone), []
    for numbered, has in ((True, "stops and coordinates"), (False, "coordinates alone")):
        for every, lingers in ((30, 600), (30, 0), (120, 600), (120, 0)):
            with tempfile.TemporaryDirectory() as name:
                options = {"every": every, "lingers": lingers, "numbered": numbered, "rng": rng}
                write_archive(Path(name), buses, zero, **options)
                late, trips = errors(Path(name), planned, buses)
            sizes = (f"{size:.0f} s" for size in np.percentile(np.abs(late), [95, 100]))
            ends = "after its layover" if lingers else "on arrival"
            used = f"{len(late) / trips:.0%} of {trips}"
            rows.append([has, f"{every} s", ends, used, f"{late.mean():+.0f} s", *sizes])
    header = ["positions have", "every", "a trip is dropped", "arrivals used", "mean error"]
    publish("records-positions", [*header, "95% within", "worst"], rows)


if __name__ == "__main__":
    main()
