"""What one GTFS-Realtime trip update says of when its trip left and arrived."""

import math
from typing import Any

from stovsp.sources.history.calls import Calls
from stovsp.sources.history.entities import measured_at, seconds, text
from stovsp.sources.history.reports import LAST_STRETCH, LONGEST_DELAY, NEAR, Basis, Report

_SKIPPED, _NO_DATA = 1, 2


def any_time(update: Any) -> int:
    """The time that the update gives for its last listed stop, or 0."""
    if not (stops := update.stop_time_update):
        return 0
    return seconds(stops[-1].arrival.time or stops[-1].departure.time)


class Update:
    """A trip update, read against its trip's `calls`, which count their seconds from `zero`."""

    def __init__(self, message: Any, calls: Calls, zero: int, published: int) -> None:
        self.message = message
        self.stops = message.stop_time_update
        self.calls = calls
        self.zero = zero
        self.published = published
        self.measured = measured_at(message, published)

    def departure(self) -> Report | None:
        due = self.zero + self.calls.departures[0]
        if self.stops:
            return self._stated(0, due, leaving=True) if self._call(0) == 0 else None
        left = due + self.message.delay
        if self.message.HasField("delay") and abs(left - self.measured) <= NEAR:
            return self._report(Basis.IMPLIED, 0, left)
        return None

    def arrival(self) -> Report | None:
        due = self.zero + self.calls.arrivals[-1]
        if (furthest := self._furthest()) is None:
            if not self.message.HasField("delay"):
                return None
            return self._implied(due + self.message.delay)
        at, i = furthest
        if at == self.calls.last and (stated := self._stated(i, due, leaving=False)):
            return stated
        if (found := self._delay(i, at)) is None:
            return None
        delay, there = found
        if math.isinf(there.lead) or (at == 0 and not self.stops[i].HasField("departure")):
            return self._report(Basis.IMPLIED, math.inf, due + delay)
        if at == self.calls.last:
            # Some feeds give departures alone. One that follows a layover hides the arrival.
            layover = self.calls.departures[-1] - self.calls.arrivals[-1]
            lead = math.inf if layover > NEAR else there.lead
            return there._replace(lead=lead, time=due + delay)
        if at > 0 and self.calls.arrivals[-1] - self.calls.departures[at] <= LAST_STRETCH:
            return self._report(Basis.IMPLIED, there.lead, due + delay)
        # A delay holds for all later stops, but only a timestamp shows that it is still the case.
        if seconds(self.message.timestamp):
            return self._implied(due + delay)
        return self._report(Basis.IMPLIED, math.inf, due + delay)

    def delays(self) -> list[tuple[int, float]]:
        """Each of the trip's calls that is given a time, in order, with its delay in seconds."""
        delays = []
        for i in range(len(self.stops)):
            if (at := self._call(i)) is not None and (found := self._delay(i, at)):
                delays.append((at, found[0]))
        if not delays and self.message.HasField("delay"):
            return [(0, self.message.delay)]
        return sorted(delays)

    def only_skips(self) -> bool:
        return bool(self.stops) and all(s.schedule_relationship == _SKIPPED for s in self.stops)

    def skips_every_stop(self) -> bool:
        """Feeds drop the stops that are past, so skipping all that are listed is not enough."""
        return self.only_skips() and len(self.stops) > self.calls.last

    def is_on_the_second(self) -> bool:
        """Whether its first and last listed times are exactly the timetable's."""
        delays = [self.message.delay] if self.message.HasField("delay") else []
        for i in (0, len(self.stops) - 1) if self.stops else ():
            if (at := self._call(i)) is not None and (found := self._delay(i, at)):
                delays.append(found[0])
        return bool(delays) and not any(delays)

    def _furthest(self) -> tuple[int, int] | None:
        """The last call that it speaks of, and its place in the list. Delay passes over skips."""
        last, found = self.calls.last, []
        for i in reversed(range(len(self.stops))):
            at = self._call(i)
            if at == last:
                return at, i
            if at is not None and self.stops[i].schedule_relationship != _SKIPPED:
                found.append((at, i))
        return max(found, default=None)

    def _report(self, basis: Basis, lead: float, time: float, certain: bool = True) -> Report:
        return Report(self.measured, self.published, basis, lead, time, certain)

    def _implied(self, time: float) -> Report:
        return self._report(Basis.IMPLIED, time - self.measured, time)

    def _delay(self, i: int, at: int) -> tuple[float, Report] | None:
        """The delay at a listed stop, and the report that it comes from."""
        stop = self.stops[i]
        for leaving, due in ((True, self.calls.departures[at]), (False, self.calls.arrivals[at])):
            event = stop.departure if leaving else stop.arrival
            report = self._stated(i, self.zero + due, leaving)
            if report is None or report.basis == Basis.SKIPPED:
                continue
            if not math.isnan(due):
                return report.time - self.zero - due, report
            if event.HasField("delay"):
                return event.delay, report
        return None

    def _stated(self, i: int, due: float, leaving: bool) -> Report | None:
        stop = self.stops[i]
        if stop.schedule_relationship == _SKIPPED:
            return self._report(Basis.SKIPPED, math.inf, 0)
        event = stop.departure if leaving else stop.arrival
        if stop.schedule_relationship == _NO_DATA or not (event.time or event.HasField("delay")):
            return None
        time = seconds(event.time) or (due + event.delay if event.HasField("delay") else 0)
        if abs(time - due) >= LONGEST_DELAY:
            return self._report(Basis.HALF_A_DAY_OUT, math.inf, time)
        lead = math.inf if event.uncertainty > NEAR else time - self.measured
        return self._report(Basis.STATED, lead, time, certain=event.uncertainty <= 0)

    def _call(self, i: int) -> int | None:
        """Which of the trip's calls the listed stop `i` is."""
        stop, calls = self.stops[i], self.calls
        sequence = stop.stop_sequence if stop.HasField("stop_sequence") else None
        moved = stop.stop_time_properties.assigned_stop_id
        found = calls.fitting(sequence, "" if moved else text(stop.stop_id))
        if len(found) < 2:
            return found[0] if found else None
        # Stops are listed in order, so those before and after it need calls of their own.
        found = [at for at in found if i <= at <= len(calls.stops) - len(self.stops) + i] or found
        event = stop.arrival if stop.HasField("arrival") else stop.departure
        time = seconds(event.time) or self.measured
        return calls.likeliest(found, time - event.delay - self.zero)
