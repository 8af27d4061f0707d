import numpy as np
import pytest

from stovsp import InputError
from stovsp.learning.requirements import parse_requirement


def parsed(text):
    return parse_requirement(text, ("cost", "on_time_share"), ("buffer", "expected-delay"))


@pytest.mark.parametrize(
    ("text", "excess"),  # where ours is 50 and the rival's 100
    [
        ("cost <= 400", -350),
        ("  COST≤4e2 ", -350),
        ("cost >= 60.5", 10.5),
        ("on_time_share ≥ 90%", -49.1),
        ("on_time_share >= .9", -49.1),
        ("cost <= 1.02 * buffer", -52),
        ("cost <= buffer×102%", -52),
        ("cost <= expected-delay", -50),
    ],
)
def test_forms(text, excess):
    requirement = parsed(text)
    theirs = 100.0 if requirement.rival else 1.0
    assert requirement.excess(np.array(50.0), theirs) == pytest.approx(excess)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *(
            (text, "should be MEASURE <= LIMIT")
            for text in ("", "cost", "cost = 4", "cost <= 1 + 1", "cost <= abs(4)", "cost <= 1e999")
        ),
        ("costs <= 4", "unknown measure 'costs'; did you mean 'cost'"),
        ("cost <= 2 * bufer", "unknown policy 'bufer'; did you mean 'buffer'"),
        ("cost <= nan", "unknown policy 'nan'"),
    ],
)
def test_anything_else_is_refused_and_not_evaluated(text, words):
    with pytest.raises(InputError, match=words):
        parsed(text)
