import re

import pytest

import stovsp
from tests.helpers import HEADER, blocks_of, run_cli, write_files


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trust")
    stovsp.generate(10, 4, 10, 10, seed=1, out=folder / "known")
    stovsp.generate(8, 20, 10, 10, seed=2, out=folder / "fresh")
    stovsp.train(folder / "known", lam=50, budget=100, out=folder / "model.json")
    return folder


def bound(home, *options):
    days = "--train", home / "known", "--test", home / "fresh"
    return run_cli("bound", home / "model.json", *days, "--budget", 50, "--workers", 1, *options)


def train(days, out, *options, budget=100):
    return run_cli("train", days, "--out", out, "--budget", budget, "--workers", 1, *options)


@pytest.mark.parametrize("epsilon", [0, 20, 50])
def test_the_terms_add_up(home, epsilon):
    found = bound(home, "--json", "--epsilon", epsilon).json
    assert list(found["terms"]) == ["smoothing", "generalisation", "optimisation", "remainder"]
    assert sum(found["terms"].values()) == pytest.approx(found["total"], abs=1e-9)
    for name, term in found["terms"].items():
        assert found["intervals"][name][0] <= term <= found["intervals"][name][1]
    # Deployed with the noise of training, the policy is the smoothed one.
    assert (found["terms"]["smoothing"] == 0) == (epsilon == 50)


def test_bound_marks_what_is_no_guarantee_and_leads_with_advice(home):
    out = bound(home, "--certificate", "student").out
    assert all(word in out.lower() for word in ("approximate", "vacuous", "estimate"))
    assert "would help most" in out.splitlines()[1]


def test_a_pass_stores_the_guarantee(home, tmp_path):
    result = train(home / "fresh", tmp_path / "m.json", "--require", "on_time_share >= 5%")
    assert (result.code, "on_time_share >= 5%" in result.out) == (0, True), result.err
    (guarantee,) = stovsp.read_model(tmp_path / "m.json").training.guarantees
    assert (guarantee.days, guarantee.confidence) == (12, 0.95)
    assert guarantee.bound <= 0


def test_a_failure_exits_3_and_writes_nothing(home, tmp_path):
    asked = "--require", "vehicles <= 0.5", "--require", "cost <= 1e6", "--certificate", "student"
    result = train(home / "fresh", tmp_path / "m.json", *asked)
    assert (result.code, list(tmp_path.iterdir())) == (3, [])
    assert re.search(r"'vehicles <= 0.5' failed.* by \d.*no number of days", result.err)
    assert "cost <=" not in result.err


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [("on_time_share >= 0.9", 3, "41 safety days"), ("cost <= 2 ** 9", 2, "MEASURE <= LIMIT")],
)
def test_refusals(home, tmp_path, text, code, words):
    result = train(home / "fresh", tmp_path / "m.json", "--require", text)
    assert (result.code, words in result.err, list(tmp_path.iterdir())) == (code, True, [])


@pytest.mark.parametrize("method", ["gradient", "ksos", "imitation"])
def test_every_method_trains_a_model(home, tmp_path, method):
    result = train(home / "known", tmp_path / "m.json", "--method", method, "--json")
    assert result.json["training"]["settings"]["method"] == method
    assert stovsp.schedule(next((home / "fresh").iterdir()), tmp_path / "m.json").schedule.vehicles


@pytest.mark.parametrize("blocks", [("AC", "BD"), ("AD", "BC")])
def test_imitation_follows_the_given_schedules(blocks, tmp_path):
    # Either pairing takes two vehicles: one evens out the layovers, and the other does not.
    for hour in (6, 7, 8):
        times = {"A": (0, 20), "B": (5, 30), "C": (32, 55), "D": (42, 58)}
        tasks = "".join(f"{t},{hour}:{a:02},{hour}:{b},X,X\n" for t, (a, b) in times.items())
        delays = "".join(f"{s},{t},{6 * s}\n" for s in range(3) for t in times)
        write_files(
            tmp_path / "days" / f"d{hour}",
            tasks=HEADER + tasks,
            delays="scenario,task_id,run_delay\n" + delays,
        )
        rows = "".join(f"{block},{t}\n" for block in blocks for t in block)
        write_files(tmp_path / "given", **{f"d{hour}": "vehicle,task_id\n" + rows})
    asked = "--method", "imitation", "--imitate", tmp_path / "given"
    result = train(tmp_path / "days", tmp_path / "m.json", *asked, budget=1000)
    assert result.code == 0, result.err
    plan = stovsp.schedule(tmp_path / "days" / "d7", tmp_path / "m.json")
    assert blocks_of(plan) == set(map(tuple, blocks))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--imitate", "buffer"), "--method imitation"),
        (("--method", "imitation", "--imitate", "bufer"), "'buffer'"),
        (("--method", "imitation", "--imitate", "absent.csv"), "absent.csv"),
    ],
)
def test_nothing_to_imitate(home, tmp_path, options, words):
    result = train(home / "known", tmp_path / "m.json", *options)
    assert (result.code, words in result.err) == (2, True), result.err
