"""One machine, jobs with release times, least total completion time. The oracle is a sort."""

from itertools import permutations

import numpy as np

import stovsp


class Jobs:
    """A solution gives each job the number of jobs after it, so the cheapest job goes first."""

    def __init__(self, count, rng):
        self.length = rng.uniform(1, 100, count)
        self.release = rng.uniform(0, 50 * count * rng.uniform(0.2, 1.4), count)
        self.base = np.zeros(count)
        begun, ended = preemptive_times(self.release, self.length)
        paused = np.maximum(ended - begun - self.length, 0)
        self.dispatched = dispatch_times(self.release, self.length)
        columns = [self.release, self.length, begun, ended, 7 * paused**0.5, self.dispatched]
        self.features = np.column_stack(columns) / 50

    def oracle(self):
        return lambda prices: np.argsort(np.argsort(-prices))

    def cost(self, solution):
        """Any function will do here, such as a simulator."""
        return self.mean_completion(np.argsort(-solution)[None])[0]

    def radius(self, prices):
        return np.diff(np.sort(prices)).min() / np.sqrt(2)

    def mean_completion(self, orders):
        clock, total = np.zeros((2, len(orders)))
        for job in orders.T:
            clock = np.maximum(clock, self.release[job]) + self.length[job]
            total += clock
        return total / len(self.length)


def preemptive_times(release, length):
    """When each job would begin and end if the one with least left to do could always cut in."""
    left, clock = length.copy(), 0.0
    begun, ended = np.full((2, len(length)), np.inf)
    while left.any():
        clock = max(clock, release[left > 0].min())
        job = np.where((release <= clock) & (left > 0), left, np.inf).argmin()
        until = min(clock + left[job], release[release > clock].min(initial=np.inf))
        left[job] = 0 if until == clock + left[job] else left[job] - (until - clock)
        begun[job], ended[job], clock = min(begun[job], clock), until, until
    return begun, ended


def dispatch_times(release, length):
    """When each job would begin if the next were chosen by its length and the wait for it."""
    clock, begun = 0.0, np.full(len(length), np.inf)
    for _ in length:
        ready = np.maximum(clock, release)
        job = np.where(np.isinf(begun), 3.5 * ready + length, np.inf).argmin()
        begun[job], clock = ready[job], ready[job] + length[job]
    return begun


def run(budget=100_000, days=200):
    """Mean completion times on fresh days of 8 and of 100 jobs."""
    rng = np.random.default_rng(0)
    known = [Jobs(count, rng) for count in (8, 8, 8, 30) for _ in range(days // 4)]
    weights = stovsp.learn(known, start=[1, 1, 1, 1, 0, 1], lam=0.01, step=1, budget=budget)
    results = {}
    for count in (8, 100):
        fresh = [Jobs(count, rng) for _ in range(days)]
        rules = {
            "learned": lambda jobs: jobs.features @ weights,
            "shortest first": lambda jobs: jobs.length,
            "earliest release": lambda jobs: jobs.release,
            "dispatching": lambda jobs: jobs.dispatched,
        }
        for name, prices in rules.items():
            results[count, name] = [jobs.cost(jobs.oracle()(prices(jobs))) for jobs in fresh]
        if count == 8:
            orders = np.array(list(permutations(range(count))))
            results[count, "optimum"] = [jobs.mean_completion(orders).min() for jobs in fresh]
    return results


if __name__ == "__main__":
    for (count, name), costs in run().items():
        print(f"{count:>4} jobs, {name:<17}{np.mean(costs):8.1f}")
