"""The one form of every rule and cost in retiming: a bound on the difference of two shifts."""

import numpy as np

# A term is the minutes by which shift `a` exceeds shift `b` + `most`. Its `role` is one of the
# three below, or the number of the total that it adds to.
TERM = np.dtype([("a", "i8"), ("b", "i8"), ("most", "i8"), ("weight", "f8"), ("role", "i8")])
RULE, SQUEEZE, COST = -1, -2, -3  # a squeeze is the rule of a link that the timetable lacks


def make_terms(a: object, b: object, most: object, role: object, weight: float = 0) -> np.ndarray:
    columns = np.broadcast_arrays(*map(np.asarray, (a, b, most, weight, role)))
    terms = np.empty(columns[0].size, TERM)
    for name, column in zip(TERM.names or (), columns, strict=True):
        terms[name] = column
    return terms
