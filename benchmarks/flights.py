"""Three carriers: days 1–4 are known, and days 5–8 are planned from their timetables."""

import pandas as pd

import stovsp
from benchmarks.common import WORKERS, percent_change, publish, real_data, timed

POLICIES = ["learned", "buffer", "decay", "expected-delay", "current"]


def main():
    scores, fleets = [], []
    for path in sorted((real_data() / "flights").glob("*.csv")):
        history = stovsp.import_history(path, rules={"min_turn": 35})
        seconds, model = timed(stovsp.train, history.days[:4], workers=WORKERS)
        result = stovsp.compare(history.days[4:], model, POLICIES, workers=WORKERS)
        scores.append(result.by_day().assign(carrier=path.stem))
        counts = history.to_frame()[["real_vehicles", "modelled_vehicles"]].mean()
        fleets.append([path.stem, *counts, f"{seconds:.0f} s"])
    fleets.append(["all three", *(sum(row[i] for row in fleets) for i in (1, 2)), ""])
    publish(
        "flight-fleets",
        ["carrier", "real aircraft a day", "modelled", "more", "default `train`"],
        [[c, f"{a:.1f}", f"{b:.1f}", f"{b / a - 1:.1%}", s] for c, a, b, s in fleets],
    )
    for scored_on, frame in pd.concat(scores).groupby("scored_on"):
        table = frame.pivot(index=["carrier", "day"], columns="policy", values="knock_on_minutes")
        total = table.groupby("day").sum()
        means = [*table.groupby("carrier").mean().iterrows(), ("all three", total.mean())]
        rows = [[name, *(f"{mean[p]:,.0f}" for p in POLICIES)] for name, mean in means]
        changes = [percent_change(total["learned"], total[p]) for p in POLICIES[1:]]
        publish(
            f"flights-{scored_on}",
            [scored_on, *POLICIES],
            [*rows, ["learned against", "", *changes]],
        )


if __name__ == "__main__":
    main()
