"""The cheapest way to give each row of a square table of prices a column. Infinity forbids."""

import numpy as np

from stovsp.compiled import compiled
from stovsp.problem.schedule import NONE
from stovsp.solvers.flow.network import Network
from stovsp.solvers.flow.oracle import Oracle


def oracle_matching(prices: np.ndarray) -> np.ndarray:
    """By the min-cost flow oracle. The diagonal is 0, so staying put is always possible."""
    size = len(prices)
    # A price above all that could be gained is never paid, and would only coarsen the rounding.
    rows, columns = np.nonzero(prices <= -prices.min(axis=1).sum())
    nowhere = np.full(size, NONE)
    network = Network(nowhere, nowhere, np.zeros((0, 4), np.int64), 1)
    used = Oracle(network, rows, columns)(np.append(np.zeros(2 * size), prices[rows, columns]))
    return columns[used[2 * size :]]


@compiled()
def compiled_matching(prices: np.ndarray, size: int) -> np.ndarray:
    """The same for the first `size` rows, by shortest augmenting paths, for compiled callers."""
    column_of, row_of = np.empty(size, np.int64), np.full(size, NONE)
    potential, distance = np.zeros(size), np.empty(size)
    reached_from, done = np.empty(size, np.int64), np.empty(size, np.bool_)
    for start in range(size):
        for j in range(size):
            distance[j], reached_from[j], done[j] = prices[start, j] - potential[j], start, False
        while True:
            nearest = NONE
            for j in range(size):
                if not done[j] and (nearest == NONE or distance[j] < distance[nearest]):
                    nearest = j
            done[nearest] = True
            row = row_of[nearest]
            if row == NONE:
                break
            base = distance[nearest] - (prices[row, nearest] - potential[nearest])
            for j in range(size):
                if not done[j] and base + prices[row, j] - potential[j] < distance[j]:
                    distance[j], reached_from[j] = base + prices[row, j] - potential[j], row
        for j in range(size):
            if done[j]:
                potential[j] += distance[j] - distance[nearest]
        while True:
            row = reached_from[nearest]
            row_of[nearest] = row
            column_of[row], nearest = nearest, column_of[row]
            if row == start:
                break
    return column_of
