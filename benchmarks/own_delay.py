"""Is a flight's own delay the same on any aircraft? As far as January and February can tell."""

import logging

import numpy as np
import pandas as pd

from benchmarks.common import publish
from benchmarks.dispatch import AIRLINES, history
from stovsp.delays.fitted import fit_delay_model
from stovsp.problem.schedule import NONE
from stovsp.simulation.kernel import propagate

TIGHT, ROOMY = 10, 30  # minutes to spare beyond the turn, as the day really went


def flights(days):
    """Own delay beyond what is usual for the flight, its airport and its day."""
    model, parts = fit_delay_model(days), []
    for day in days:
        tasks, before = day.tasks, day.current.preceding
        ends = propagate(day.graph, day.current, day.outcomes)[1][:, 0]
        own = day.outcomes.own_end_delay(tasks.length)[:, 0] - model.moments(day)[0]
        frame = pd.DataFrame({"own": own, "tail": tasks.current_vehicle, "date": day.name})
        frame["spare"] = np.where(before == NONE, np.nan, tasks.start - ends[before] - 30)
        frame["own"] -= frame.groupby([tasks.origin, tasks.hour // 4])["own"].transform("median")
        frame["before"] = np.where(before == NONE, np.nan, frame["own"].to_numpy()[before])
        parts.append(frame[day.outcomes.observed[:, 0]])
    return pd.concat(parts, ignore_index=True)


def share_of_tail(frame):
    """Of the variance, from how a tail's mean on odd days goes with its mean on even ones."""
    odd = frame["date"].str[-1].astype(int) % 2
    means = frame.groupby(["tail", odd])["own"].mean().unstack()
    regular = frame["tail"].value_counts() >= 60
    return max(means[regular.reindex(means.index)].cov().iloc[0, 1], 0) / frame["own"].var()


def main():
    logging.disable(logging.WARNING)
    rows = []
    for name in AIRLINES:
        frame = flights(history(name)[0])
        tight, roomy = frame["spare"] < TIGHT, frame["spare"] >= ROOMY
        rows.append(
            [
                name.title(),
                f"{share_of_tail(frame):.1%}",
                f"{frame['own'].corr(frame['before'], method='spearman'):+.2f}",
                f"{frame['own'][tight].mean() - frame['own'][roomy].mean():+.1f}",
            ]
        )
    header = ["airline", "variance that goes with the tail"]
    header += [
        "rank correlation with the aircraft's flight before",
        "minutes more after a tight turn",
    ]
    publish("own-delay", header, rows)


if __name__ == "__main__":
    main()
