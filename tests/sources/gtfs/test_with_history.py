import numpy as np
import pytest

import stovsp
from tests.helpers import write_files
from tests.sources.gtfs.feeds import day_of, feed, trip, zipped

TIDES = (
    "service_date,trip_id_performed,vehicle_id,route_id,trip_start_stop_id,trip_end_stop_id,"
    "schedule_trip_start,schedule_trip_end,actual_trip_end\n"
)


def test_delays_learned_from_history_reach_a_feed_by_route(tmp_path):
    # R1 ends about 2 minutes late and R2 about 12, at a stop that the feed does not have.
    rng, rows = np.random.default_rng(0), []
    for date, route, hour in np.ndindex(4, 2, 10):
        at, late = f"2026-05-0{date + 4}T{hour + 7:02}", 2 + 10 * route + rng.integers(-1, 2)
        times = f"{at}:00:00,{at}:30:00,{at}:{30 + late}:00"
        rows.append(f"{at[:10]},{route}-{hour},bus{route},R{route + 1},Z,Z,{times}\n")
    history = stovsp.import_history(write_files(tmp_path, h=TIDES + "".join(rows)) / "h.csv")
    model = stovsp.train(history.days, budget=50)
    trips = (trip(f"t{i}", "08:00", "08:30", route=f"R{i}") for i in (1, 2))
    frame = stovsp.schedule(day_of(zipped(tmp_path, feed(*trips))), model).to_frame()
    lateness = frame.sort_values("task_id")["expected_lateness"]
    assert lateness.tolist() == pytest.approx([2, 12], abs=1)
