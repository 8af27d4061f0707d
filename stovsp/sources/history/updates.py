"""What one GTFS-Realtime trip update says of when its trip left and arrived."""

import math
from typing import Any, NamedTuple

from stovsp.sources.history.planned import Calls

NEAR = 120  # seconds: a prediction made no further ahead stands in for the event
LAST_STRETCH = 300  # timetabled seconds, over which a stop's delay is carried to the trip's end
LONGEST_DELAY = 12 * 3600  # seconds; beyond it, a time is of another day's run
_SKIPPED, _NO_DATA = 1, 2


class Report(NamedTuple):
    """What is said of one end of a trip. Times are seconds since 1970; the newest sorts last.

    `lead` is how far the time lay ahead of the vehicle's last measurement, and infinite for one
    that cannot be relied on. A time that is not `stated` follows from a delay given elsewhere.
    """

    published: int
    lead: float
    time: float
    stated: bool = True
    skipped: bool = False

    @property
    def observed(self) -> bool:
        return self.stated and self.lead <= 0


def end_reports(
    update: Any, calls: Calls, zero: int, published: int
) -> tuple[Report | None, Report | None]:
    """The reports on the departure and the arrival. `calls` count their seconds from `zero`."""
    measured = min(update.timestamp or published, published)
    stops = update.stop_time_update
    last = len(calls.stops) - 1
    if not stops:
        if not update.HasField("delay"):
            return None, None
        left, arrived = (zero + t + update.delay for t in (calls.departures[0], calls.arrivals[-1]))
        return (
            Report(published, 0, left, False) if abs(left - measured) <= NEAR else None,
            Report(published, arrived - measured, arrived, False),
        )

    def report(stop: Any, at: int, leaving: bool) -> Report | None:
        due = zero + (calls.departures if leaving else calls.arrivals)[at]
        return _stop_report(stop, leaving, due, published, measured)

    departure = None
    if _position(stops, 0, calls, measured - zero) == 0:
        departure = report(stops[0], 0, True)
    for i in reversed(range(len(stops))):
        at = _position(stops, i, calls, measured - zero)
        if at is None or (at < last and stops[i].schedule_relationship == _SKIPPED):
            continue
        if at == last:
            # Some feeds give departures alone, at the last stop too.
            return departure, report(stops[i], at, False) or report(stops[i], at, True)
        for leaving, due in ((True, calls.departures[at]), (False, calls.arrivals[at])):
            if (there := report(stops[i], at, leaving)) and not math.isnan(due):
                rest = calls.arrivals[-1] - due
                lead = there.lead if at and rest <= LAST_STRETCH else math.inf
                return departure, Report(published, lead, there.time + rest, False)
        break
    return departure, None


def stop_delays(update: Any, calls: Calls, zero: int, now: int) -> list[tuple[int, float]]:
    """Each of the trip's calls that is given a time, in order, with its delay in seconds."""
    stops, delays = update.stop_time_update, []
    for i, stop in enumerate(stops):
        if (at := _position(stops, i, calls, now - zero)) is None:
            continue
        for leaving, due in ((True, calls.departures[at]), (False, calls.arrivals[at])):
            report = _stop_report(stop, leaving, zero + due, now, now)
            if report and not report.skipped and not math.isnan(due):
                delays.append((at, report.time - zero - due))
                break
    return sorted(delays)


def _stop_report(
    stop: Any, leaving: bool, due: float, published: int, measured: int
) -> Report | None:
    if stop.schedule_relationship == _SKIPPED:
        return Report(published, math.inf, 0, skipped=True)
    if stop.schedule_relationship == _NO_DATA:
        return None
    event = stop.departure if leaving else stop.arrival
    if not (event.time or event.HasField("delay")):
        return None
    time = event.time or due + event.delay
    # By the reference, a past time that is still uncertain is a prediction that went wrong.
    doubtful = event.uncertainty > (NEAR if time > measured else 0)
    return Report(published, math.inf if doubtful else time - measured, time)


def _position(stops: Any, i: int, calls: Calls, now: float) -> int | None:
    """Which of the trip's calls the update `stops[i]` is about."""
    stop = stops[i]
    by_sequence = None
    if stop.HasField("stop_sequence") and stop.stop_sequence in calls.sequences:
        by_sequence = calls.sequences.index(stop.stop_sequence)
        if stop.stop_id in ("", calls.stops[by_sequence]):
            return by_sequence
    found = [at for at, name in enumerate(calls.stops) if name == stop.stop_id]
    if len(found) < 2:
        return found[0] if found else by_sequence
    # A loop calls at one stop twice.
    if len(stops) > 1:
        found = [at for at in found if i <= at <= len(calls.stops) - len(stops) + i] or found
    now -= stop.arrival.delay or stop.departure.delay
    return min(found, key=lambda at: abs(calls.arrivals[at] - now))
