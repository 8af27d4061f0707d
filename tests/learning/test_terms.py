import numpy as np
import pytest

from stovsp.learning.intervals import Estimate
from stovsp.learning.terms import ErrorTerms, error_terms
from tests.learning.toys import THETA, risk_of, two_tasks


def test_terms_by_hand():
    # θ takes one vehicle and −θ two. They cost 10 and 7 in training, and 12 and 5 on fresh days.
    with risk_of([two_tasks((10, 7))] * 2 + [two_tasks((12, 5))] * 2) as risk:
        found = error_terms(risk.on([0, 1]), risk.on([2, 3]), THETA, [-THETA], 0.0, 0)
    assert {name: term.mean for name, term in found.terms.items()} == {
        "smoothing": 0,
        "generalisation": 12 - 10,
        "optimisation": 10 - 7,
        "remainder": 7 - 5,
    }
    assert (found.cost, found.total.mean) == (12, 7)


@pytest.mark.parametrize(("epsilon", "smoothing"), [(0, 10 - 11.5085), (5, 0)])
def test_smoothing_is_the_deployed_cost_less_the_perturbed_one(epsilon, smoothing):
    with risk_of([two_tasks()] * 4) as risk:
        found = error_terms(risk.on([0, 1]), risk.on([2, 3]), THETA, [], 5.0, 0, 500, epsilon)
    assert found.terms["smoothing"].mean == pytest.approx(smoothing, rel=0.3)
    assert sum(term.mean for term in found.terms.values()) == pytest.approx(found.total.mean)


@pytest.mark.parametrize(
    ("largest", "size", "words"),
    [
        ("smoothing", -5, "Less noise"),
        ("generalisation", 5, "More training days"),
        ("optimisation", 5, "longer search"),
        ("remainder", 5, "Better features"),
    ],
)
def test_advice_names_the_largest_term(largest, size, words):
    names = ("smoothing", "generalisation", "optimisation", "remainder")
    terms = dict.fromkeys(names, Estimate(1, 0.5, 1.5))
    terms[largest] = Estimate(size, *(size + np.array([-1, 1])).tolist())
    assert words in ErrorTerms(0, Estimate(0), terms, terms).advice
