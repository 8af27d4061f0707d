"""Prints CPU seconds for whichever tree is on the path, through that tree's own benchmarks."""

import json
import time
import timeit
from functools import partial
from itertools import count

import stovsp
from benchmarks.oracle import Oracle, all_links, ours, priced


def least(function, repeats):
    """The quickest of several runs, which leaves out compiling."""
    return min(timeit.repeat(function, timer=time.process_time, number=1, repeat=repeats))


def oracle_call(day):
    flow, prices = priced(day)[:2]
    links = all_links(day.graph)
    return least(partial(ours, flow.network, links, prices.vector(links)), 9)


def main():
    seconds = {}
    for size in (100, 300):
        calls = [oracle_call(day) for day in stovsp.generate(size, 5, seed=100)]
        seconds[f"one oracle call, {size} tasks"] = sum(calls) / len(calls)
    flow, prices = priced(stovsp.generate(3000, 1, seed=100)[0])[:2]
    seconds["one solve, 3,000 tasks"] = least(partial(flow.cheapest, prices), 3)
    days = stovsp.generate([50, 100, 200, 300], 1, 50, 200, seed=1)
    stovsp.train(days, budget=50, workers=1)
    train = partial(stovsp.train, days, budget=1500, workers=1)
    calls, call = count(), Oracle.__call__
    Oracle.__call__ = lambda self, prices: (next(calls), call(self, prices))[1]
    each = least(train, 1) / next(calls)
    seconds["training on days of 50–300 tasks, for each 1,000 oracle calls"] = 1000 * each
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
