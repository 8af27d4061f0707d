"""The time of a default training run, and what a second worker buys."""

import stovsp
from benchmarks.common import publish, timed


def main():
    days = stovsp.generate([50, 100, 200, 300], 5, 50, 200, seed=1)
    stovsp.train(days[:3], budget=10)  # fills numba's cache
    default = timed(stovsp.train, days, workers=2)[0]
    (one, alone), (two, shared) = (
        timed(stovsp.train, days, budget=12_000, workers=n) for n in (1, 2)
    )
    rows = [
        ["default budget, 2 workers", f"{default:.0f} s", ""],
        ["12,000 oracle calls, 1 worker", f"{one:.0f} s", ""],
        [
            "12,000 oracle calls, 2 workers",
            f"{two:.0f} s",
            f"{one / two:.2f} times as fast; {'the same' if alone == shared else 'ANOTHER'} model",
        ],
    ]
    publish("training", ["20 city days of 50–300 tasks", "time", ""], rows)


if __name__ == "__main__":
    main()
