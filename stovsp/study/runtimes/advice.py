"""The running time and layover that would meet an on-time target, band by band."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from stovsp.study.runtimes.bands import FEWEST_DAYS, STEP, band_edges
from stovsp.study.runtimes.trips import PATTERN

PERCENTILES = (10, 50, 75, 90, 95)
TOO_LITTLE, LONG_TAIL = "too little observed", "long tail"
_ADVICE = ["running_time", "change", "layover", "recovery"]


@dataclass(frozen=True)
class Target:
    """A `share` of trips should arrive at most `minutes` late."""

    share: float
    minutes: float

    @property
    def fewest(self) -> int:
        """The observed trips that a band needs: enough to expect two that miss the target."""
        return max(20, _up(2 / (1 - self.share)))

    def within(self, ran: np.ndarray) -> float:
        """The least time within which `share` of these trips ran."""
        return float(np.sort(ran)[_up(self.share * len(ran)) - 1])


def advise(trips: pd.DataFrame, target: Target) -> pd.DataFrame:
    """A row for each pattern and band. Where too little was observed, the advice is NaN."""
    rows = []
    for pattern, own in trips[~trips["held"]].groupby(PATTERN):
        leaves, seen = own["leaves"].to_numpy(), own.dropna(subset="ran")
        edges = {int(leaves.min() // STEP * STEP), int(leaves.max() // STEP * STEP + STEP)}
        if len(seen):  # hours before the first observed trip, or after the last, stand apart
            times = seen["leaves"].to_numpy(), seen["ran"].to_numpy()
            edges.update(band_edges(*times, pd.factorize(seen["date"])[0], target.fewest))
        for begin, end in pairwise(sorted(edges)):
            where = dict(zip(PATTERN, pattern, strict=True)) | {"from": begin, "until": end}
            rows.append(where | _band(own[(leaves >= begin) & (leaves < end)], target))
    return pd.DataFrame(rows)


def _band(trips: pd.DataFrame, target: Target) -> dict[str, object]:
    seen = trips.dropna(subset="ran")
    ran, days = seen["ran"].to_numpy(), seen["date"].nunique()
    timetabled = trips["timetabled"]
    layovers, advice = trips["layover"].dropna(), dict.fromkeys(_ADVICE, np.nan)
    note = TOO_LITTLE
    if len(ran) >= target.fewest and days >= FEWEST_DAYS:
        within = target.within(ran)
        # Below the median, most trips would be late by design.
        running = max(_up(max(within - target.minutes, np.median(ran))), 0)
        recovery = max(_up(within - running), 0)
        layover = _up(trips["turn"].median()) + recovery
        figures = running, running - timetabled.median(), layover, recovery
        advice = dict(zip(_ADVICE, figures, strict=True))
        note = LONG_TAIL if running - np.median(ran) > max(target.minutes, 1) else ""
    return {
        "trips": len(trips),
        "observed": len(ran),
        "days": days,
        "timetabled": timetabled.median(),
        "timetabled_least": timetabled.min(),
        "timetabled_most": timetabled.max(),
        "timetabled_layover": layovers.median(),
        "on_time_today": (seen["ran"] <= seen["timetabled"] + target.minutes).mean(),
        **{f"p{p}": np.percentile(ran, p) if len(ran) else np.nan for p in PERCENTILES},
        **advice,
        "note": note,
    }


def with_advice(trips: pd.DataFrame, bands: pd.DataFrame) -> pd.DataFrame:
    """`trips`, with the `running_time` and `recovery` of each one's band, or NaN if it has none."""
    advice = bands[[*PATTERN, "from", "until", "running_time", "recovery"]]
    pairs = trips[[*PATTERN, "leaves", "held"]].reset_index(names="trip").merge(advice, on=PATTERN)
    inside = pairs["leaves"].between(pairs["from"], pairs["until"], inclusive="left")
    return trips.join(
        pairs[inside & ~pairs["held"]].set_index("trip")[["running_time", "recovery"]]
    )


def _up(minutes: float) -> int:
    return math.ceil(minutes - 1e-6)
