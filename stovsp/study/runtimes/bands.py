"""Cut the day into bands, in each of which running times are alike."""

import numpy as np

STEP = 30  # minutes; bands begin and end on the half hour
FEWEST_DAYS = 3  # the trips of one or two days show those days' weather, and little else
_PENALTY = 1.25  # times the log of the count, in units of one trip's mean score
_WORTHWHILE = 0.01  # the share of the whole score that a band must win, however many the trips


def band_edges(leaves: np.ndarray, ran: np.ndarray, dates: np.ndarray, fewest: int) -> list[int]:
    """The minutes at which bands begin, and at which the last one ends.

    A band forecasts its trips by their own distribution, and is scored by the continuous ranked
    probability score, which sees a longer tail as well as a higher median. Dynamic programming
    finds the least score plus a penalty for each band. Each has at least `fewest` trips on
    FEWEST_DAYS days, unless there are too few for even one.
    """
    slots, slot = np.unique((leaves // STEP).astype(int), return_inverse=True)
    # A few breakdowns must not earn a band of their own.
    minutes = np.ceil(np.clip(ran, *np.quantile(ran, [0.01, 0.99])))
    values, value = np.unique(minutes, return_inverse=True)
    at_most = _running_counts(slot, value).cumsum(axis=1)
    on_date = _running_counts(slot, np.unique(dates, return_inverse=True)[1])

    def scores(end: int) -> np.ndarray:
        """Of the band from each earlier slot up to `end`."""
        below = at_most[end] - at_most[:end]
        count, below = below[:, -1:], below[:, :-1]
        score = (below * (count - below) / count) @ np.diff(values)
        days = (on_date[end] > on_date[:end]).sum(axis=1)
        return np.where((count[:, 0] >= fewest) & (days >= FEWEST_DAYS), score, np.inf)

    table = [scores(end) for end in range(1, len(slots) + 1)]
    cuts = []
    if np.isfinite(whole := table[-1][0]):
        # The noise is what the finest bands leave, as the whole holds the differences sought too.
        noise = _cheapest(table, 0)[0] / len(ran)
        cuts = _cheapest(table, max(_PENALTY * np.log(len(ran)) * noise, _WORTHWHILE * whole))[1]
    between = [(slots[cut - 1] + slots[cut] + 1) // 2 for cut in cuts]
    return [int(STEP * edge) for edge in (slots[0], *between, slots[-1] + 1)]


def _running_counts(slot: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """Row i counts the trips of each kind in the slots before i."""
    counts = np.zeros((slot.max() + 2, kind.max() + 1))
    np.add.at(counts, (slot + 1, kind), 1)
    return counts.cumsum(axis=0)


def _cheapest(table: list[np.ndarray], penalty: float) -> tuple[float, list[int]]:
    """The least total, and the slots at which its second and later bands begin."""
    totals, starts = [0.0], list[list[int]]([[]])
    for scores in table:
        begin = int(np.argmin(totals + scores))
        totals.append(totals[begin] + scores[begin] + penalty)
        starts.append([*starts[begin], begin])
    return totals[-1], starts[-1][1:]
