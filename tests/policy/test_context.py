import numpy as np
import pytest

import stovsp
from stovsp import InputError
from stovsp.delays.fitted import fit_delay_model
from stovsp.policy.features import context_features
from tests.helpers import task, tiny_day


def pairs(number, weather):
    """Ten pairs of trips with layovers of 0 to 27 minutes. In rain each first trip runs 30 over.

    A vehicle at 30 then pays for itself where the layover is under 15, and on a dry day nowhere.
    """
    firsts = [task(f"a{i}", number, number + 60, f"P{i}") for i in range(10)]
    seconds = [task(f"b{i}", number + 60 + 3 * i, number + 120, f"P{i}") for i in range(10)]
    return tiny_day(
        *firsts,
        *seconds,
        delays={"run_delay": {f"a{i}": [0, 10, 20, 30] for i in range(10)}},
        outcomes={"run_delay": {f"a{i}": [30 * (weather == "rain")] * 2 for i in range(10)}},
        name=f"day-{number}",
        context={"weather": weather},
        vehicle_cost=30,
    )


def test_features_let_the_weather_decide():
    days = [pairs(i, "rain" if i % 3 else "dry") for i in range(6)]
    fresh = [pairs(20, weather) for weather in ("dry", "rain")]
    blind, aware = (stovsp.train(days, context=names, budget=2500) for names in ((), ["weather"]))
    assert len({stovsp.schedule(day, blind).schedule.vehicles for day in fresh}) == 1
    dry, rain = (stovsp.schedule(day, aware).schedule.vehicles for day in fresh)
    assert dry == 10 < rain <= 16


def observed(weather, load):
    """Rain adds 10 minutes to a trip, and each unit of load 2."""
    rows = [task(f"t{i}", 0, 30, load=str(x), current_vehicle=f"v{i}") for i, x in enumerate(load)]
    delays = {f"t{i}": 10.0 * (weather == "Rain") + 2 * x for i, x in enumerate(load)}
    return tiny_day(*rows, outcomes={"run_delay": delays}, context={"weather": weather})


@pytest.fixture(scope="module")
def history():
    return [observed(weather, np.arange(20) % 5) for weather in ("Rain", "dry") * 10]


@pytest.mark.parametrize(
    ("weather", "mean"), [("rain", [12, 16]), ("dry", [2, 6]), ("snow", [7, 11])]
)
def test_the_delay_model_learns_a_category_and_a_slope(history, weather, mean):
    model = fit_delay_model(history, ["weather", "load"])
    assert model.moments(observed(weather, [1, 3]))[0] == pytest.approx(mean, abs=0.3)


def test_a_number_is_one_fact_and_the_commonest_category_none(history):
    names = context_features(history[1:], ["weather", "load"])
    assert {name.partition("context.")[2] for name in names} == {"weather=rain", "load"}


def test_an_unknown_context_is_named(history):
    with pytest.raises(InputError, match=r"wether.*'weather'"):
        stovsp.train(history[:3], context=["wether"], budget=50)


def test_the_generator_makes_rainy_days_slower():
    late = {}
    for day in stovsp.generate(20, 20, 0, 20, city={"context_effect": 1}):
        late.setdefault(day.rules.context["weather"], []).append(day.outcomes.start_delay.mean())
    # Rain doubles the delays.
    assert np.mean(late.pop("rain")) / np.mean(*late.values()) == pytest.approx(2, rel=0.25)
