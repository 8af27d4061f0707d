"""A back-test sees no future, scores what it saved, and goes on where it stopped."""

import datetime
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.errors import InputError
from stovsp.policy.baselines import PRICED
from stovsp.study import scoring
from stovsp.study.backtests import walk
from stovsp.study.backtests.periods import Calendar, periods
from tests.helpers import run_cli, write_files
from tests.studies import study_file

START, KNOCK_ON = "2024-09-04", "knock_on_minutes"
QUICK = {"refit_every": 2, "budget": 30}
DATES = [f"2024-09-0{n}" for n in (4, 5, 6, 7)]


def records(folder, changed_from=8):
    """A week of four aircraft out of one hub. From `changed_from` on, the delays are others."""
    lines = [
        "FlightDate,Reporting_Airline,Tail_Number,Flight_Number_Reporting_Airline,"
        "Origin,Dest,CRSDepTime,CRSArrTime,ArrDelay"
    ]
    for date, tail, leg in np.ndindex(7, 4, 4):
        rng = np.random.default_rng([date, tail, leg, date + 1 >= changed_from])
        ends = ("SEA", ("PDX", "GEG")[tail % 2])[:: -1 if leg % 2 else 1]
        start = 360 + 17 * tail + (120 + 9 * tail) * leg
        clocks = ",".join(f"{time // 60:02}{time % 60:02}" for time in (start, start + 80))
        delay = round(rng.exponential(25)) - 8
        lines.append(
            f"2024-09-0{date + 1},ZZ,N{tail},{tail + 1}0{leg},{','.join(ends)},{clocks},{delay}"
        )
    file = write_files(folder, flights="\n".join(lines)) / "flights.csv"
    return stovsp.import_history(file, rules={"min_turn": 35}, out=folder / "days").days


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("backtest")


@pytest.fixture(scope="module")
def days(home):
    return records(home)


@pytest.fixture(scope="module")
def result(days, home):
    return stovsp.backtest(days, START, home / "out", **QUICK)


@pytest.fixture
def out(result, tmp_path):
    return shutil.copytree(result.report.parent, tmp_path / "out")


def replayed(result, policy="learned"):
    return result.results.query("scored_on == 'replay' and policy == @policy").set_index("date")


def test_the_table_is_what_evaluate_says_of_the_saved_plans(result, days):
    folder = result.report.parent
    assert set(result.results["policy"]) == {"learned", "current", "deterministic", *PRICED}
    for day, date in zip(days[3:], DATES, strict=True):
        row = replayed(result).loc[date]
        saved = stovsp.evaluate(day, folder / "schedules" / f"{date}.csv")
        assert saved.breaches == []
        assert saved.figures[KNOCK_ON] == pytest.approx(row[KNOCK_ON])
        flown = stovsp.evaluate(day, stovsp.schedule(day, policy="current"))
        assert flown.figures[KNOCK_ON] == pytest.approx(replayed(result, "current")[KNOCK_ON][date])
        assert row["forecast_5"] <= row["forecast_50"] < row["forecast_95"]
    rows = replayed(result)
    inside = rows[KNOCK_ON].between(rows["forecast_5"], rows["forecast_95"]).mean()
    assert result.summary["forecast"]["share_inside"] == inside
    saving = result.summary["scored_on"]["replay"]["savings"]["current"]["minutes"]["mean"]
    assert saving == pytest.approx((replayed(result, "current")[KNOCK_ON] - rows[KNOCK_ON]).mean())


def test_a_refit_is_a_training_on_the_earlier_days(result, days):
    kept = stovsp.read_model(result.report.parent / "models" / "2024-09-06.json")
    alone = stovsp.train(days[:5], budget=30)
    assert (kept.baselines, kept.features) == (alone.baselines, alone.features)
    assert replayed(result)["model"].tolist() == [DATES[0]] * 2 + [DATES[2]] * 2


def test_nothing_of_a_day_or_of_later_days_reaches_its_plan(result, tmp_path, monkeypatch):
    planned, real = [], scoring._scores

    def spy(trial, day, plans, *rest):
        planned[-1][day.name] = {p: s[0].following.tolist() for p, (s, _) in plans.items()}
        return real(trial, day, plans, *rest)

    monkeypatch.setattr(scoring, "_scores", spy)
    runs = []
    for name, changed_from, last in (("same", 8, 7), ("other", 4, 5)):  # other delays, no future
        planned.append({})
        some = records(tmp_path / name, changed_from)[:last]
        runs.append(stovsp.backtest(some, START, tmp_path / name, until=DATES[1], **QUICK))
    assert planned[0] == planned[1] and list(planned[0]) == DATES[:2]
    ours, theirs = replayed(result)[:2], replayed(runs[1])
    assert ours.filter(like="forecast").equals(theirs.filter(like="forecast"))
    assert (ours["delay_minutes"] != theirs["delay_minutes"]).all()
    for file in ("models/2024-09-04.json", "schedules/2024-09-04.csv", "schedules/2024-09-05.csv"):
        assert (tmp_path / "other" / file).read_bytes() == (
            result.report.parent / file
        ).read_bytes()


@pytest.mark.parametrize("seed", range(20))
def test_periods_learn_from_the_past_and_borrow_from_unseen_days(days, seed):
    rng, first = np.random.default_rng(seed), datetime.date(2024, 1, 1)
    dates = [first + datetime.timedelta(n) for n in range(70) if rng.random() < 0.8]
    every, window = int(rng.integers(1, 50)), (None, 12)[seed % 2]
    calendar = Calendar.parse({"from": dates[10], "refit_every": every, "window": window}, "")
    found = periods([days[0].with_rules(date=d) for d in rng.permutation(dates)], calendar)
    assert [day.rules.date for period in found for day in period.days] == dates[10:]
    for period in found:
        refit = period.days[0].rules.date
        wanted = [date for date in dates if 0 < (refit - date).days <= (window or 99)]
        assert [day.rules.date for day in period.earlier] == wanted
        assert (period.days[-1].rules.date - refit).days < every
        assert all(day.rules.date > refit for each in period.batches for day in each.lenders)


def test_a_stopped_run_goes_on_and_ends_the_same(result, days, tmp_path, monkeypatch):
    def stop(stage, done):
        if done > 0.85:  # after the third day
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stovsp.backtest(days, START, tmp_path, progress=stop, **QUICK)
    assert len(list(tmp_path.glob("cells/scores-*"))) == 3
    next(tmp_path.glob("cells/scores-2024-09-04*")).write_text("[{")
    planned, real = [], scoring._score_alike
    monkeypatch.setattr(walk, "train", None)
    monkeypatch.setattr(scoring, "_score_alike", lambda t, n: planned.append(n) or real(t, n))
    again = stovsp.backtest(days, START, tmp_path, **QUICK)
    assert planned == [[0], [1]]
    assert again.results.equals(result.results) and again.summary == result.summary


def test_workers_give_the_same(result, days, out):
    for path in out.glob("cells/scores-*"):
        path.unlink()
    assert stovsp.backtest(days, START, out, workers=2, **QUICK).results.equals(result.results)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"refit_every": 3}, "refit_every was 2 and is now 3"),
        ({"window": 3}, "window was not set and is now 3"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"rules": {"delay_cost": 5}}, "delay_cost was 2.0 and is now 5.0"),
    ],
)
def test_other_settings_are_refused(days, out, change, message):
    before = (out / "results.csv").read_bytes()
    with pytest.raises(InputError, match=f"{message}.*--overwrite"):
        stovsp.backtest(days, START, out, **QUICK | change)
    assert (out / "results.csv").read_bytes() == before


def test_a_second_run_into_the_folder_is_refused_while_the_first_goes_on(days, out):
    def second(*_):
        stovsp.backtest(days, START, out, **QUICK, overwrite=True)

    with pytest.raises(InputError, match="another run is writing there"):
        stovsp.backtest(days, START, out, **QUICK, progress=second)


def test_other_records_are_refused_but_another_end_is_not(days, out, tmp_path):
    with pytest.raises(InputError, match="2024-09-07 has changed"):
        stovsp.backtest(records(tmp_path, 7), START, out, **QUICK)
    (out / "schedules" / "mine.csv").touch()
    stovsp.backtest(days, START, out, until=DATES[2], **QUICK)
    assert sorted(path.stem for path in out.glob("schedules/*")) == [*DATES[:3], "mine"]
    other = stovsp.backtest(
        days, START, out, policies=["decay", "current"], overwrite=True, **QUICK
    )
    assert other.summary["policy"] == "decay"


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (list, {"start": "2025-01-01"}, "the days run from 2024-09-01 to 2024-09-07"),
        (list, {"start": "2024-09-02"}, "has 1 day.* at least 2"),
        (list, {"start": "01/09/2024"}, "day or the month first"),
        (list, {"until": "2024-09-01"}, "is before from"),
        (list, {"refit_every": 0}, "refit_every = 0"),
        (list, {"policies": ["decai"]}, "decay"),
        (lambda d: [*d[:-1], replace(d[-1], outcomes=None)], {}, "no outcomes"),
        (lambda d: [*d, d[0].with_rules(min_turn=1)], {}, "one operation at a time"),
        (lambda d: [*d, d[0].with_rules(date=None)], {}, "no date"),
    ],
)
def test_faults_are_named_before_any_work(days, tmp_path, change, settings, message):
    with pytest.raises(InputError, match=message):
        stovsp.backtest(change(days), out=tmp_path, **{"start": START} | settings)
    assert not list(tmp_path.iterdir())


def test_the_command(days, home, tmp_path):
    line = ["backtest", home / "days", "--from", DATES[3], "--budget", 30, "--workers", 1]
    ran = run_cli(*line, "--out", tmp_path)
    assert ran.out.startswith("In replay of 1 day") and "95% interval" not in ran.out
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(p in page for p in ("running saving", "worst days", "Forecast against outcome"))
    assert run_cli(*line, "--out", tmp_path, "--window", 3).code == 2


def test_a_study_gives_the_same_and_sweeps(result, home, out):
    text = f"""
        days.history = "flights.csv"
        rules.min_turn = 35
        training.budget = 30
        backtest = {{from = {START}, refit_every = 2}}
        sweep = [{{setting = "refit_every", values = [1]}},
                 {{setting = "max_vehicles", values = [1]}}]
    """
    study = stovsp.run_study(study_file(home, text), out)
    assert study.results.equals(result.results)
    daily, impossible = study.summary["points"]
    assert [kind["days"] for kind in daily["scored_on"].values()] == [4, 3]
    assert "fault" in impossible
    assert (out / "points" / "backtest.refit_every=1" / "report.html").exists()
    with pytest.raises(InputError, match="takes no split"):
        stovsp.run_study(study_file(home, text + "split.train = 2"), out)


def test_pooling_sums_by_date(result, out, caplog):
    table = pd.read_csv(out / "results.csv")
    table[[KNOCK_ON, "knock_on_for_intervals"]] *= 2
    table.to_csv(out / "results.csv", index=False)
    both = stovsp.pool_backtests([result.report.parent, out])
    for kind, alone in result.summary["scored_on"].items():
        ours, theirs = (each["savings"]["current"] for each in (both["scored_on"][kind], alone))
        assert ours["minutes"] == pytest.approx({k: 3 * v for k, v in theirs["minutes"].items()})
        assert ours["percent"] == pytest.approx(theirs["percent"])  # a copy is no new evidence
        share = both["scored_on"][kind]["means"]["learned"]["on_time_share"]
        assert share == pytest.approx(alone["means"]["learned"]["on_time_share"])
    table[table["date"] > START].to_csv(out / "results.csv", index=False)
    assert stovsp.pool_backtests([result.report.parent, out])["dates"] == DATES[1:]
    assert "left out, from 2024-09-04" in caplog.text
