import json
import subprocess
import sys
import time

import pandas as pd
import pytest

import stovsp
from stovsp.study.studies.design import cells, read_study
from tests.helpers import run_cli
from tests.studies import ROOT, SMALL, SWEEP, study_file


def stages(file, out):
    seen = []
    stovsp.run_study(file, out, progress=lambda stage, done: seen.append(stage))
    return list(dict.fromkeys(seen))


def test_an_edited_study_reruns_only_what_changed(tmp_path):
    stages(study_file(tmp_path, SMALL + SWEEP), tmp_path / "out")
    assert stages(study_file(tmp_path, 'title = "New"\n' + SMALL + SWEEP), tmp_path / "out") == []
    longer = study_file(tmp_path, SMALL + SWEEP.replace("3]", "3, 4]"))
    assert stages(longer, tmp_path / "out") == ["5 of 5: comparing"]


def test_changed_data_is_not_taken_from_the_store(tmp_path):
    file = study_file(tmp_path, 'model = "city"\n[days]\nfolders = "days"')
    costs = []
    for seed in (1, 2):
        stovsp.generate(10, 2, 5, 5, seed=seed, out=tmp_path / "days", overwrite=True)
        costs.append(stovsp.run_study(file, tmp_path / "out").results["cost"].sum())
    assert costs[0] != costs[1]


def test_a_killed_study_resumes_to_the_same_results(tmp_path):
    file = study_file(tmp_path, SMALL + SWEEP + "retrain = true")
    command = [sys.executable, "-m", "stovsp", "study", file, "--out", tmp_path / "killed"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and len(list(tmp_path.glob("killed/cells/[ms]*"))) < 3:
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "killed" / "results.csv").exists()
    assert not any(stage.startswith("1 of") for stage in stages(file, tmp_path / "killed"))
    stovsp.run_study(file, tmp_path / "whole")
    resumed, whole = ((tmp_path / out / "results.csv").read_bytes() for out in ("killed", "whole"))
    assert resumed == whole


def test_an_unforeseen_stress_changes_the_delays_and_not_the_schedules(tmp_path):
    result = stovsp.run_study(study_file(tmp_path, SMALL + SWEEP), tmp_path / "out")
    means = (
        result.results.query("setting != ''")
        .groupby("value")[["delay_minutes", "deadhead_minutes"]]
        .mean()
    )
    assert means["deadhead_minutes"].nunique() == 1
    assert means["delay_minutes"]["2"] > 2 * means["delay_minutes"]["1"]  # knock-on grows faster
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["seed"] == 0 and "ortools" in summary["versions"]
    assert summary["finding"][0].startswith("100% longer delays, as a surprise, would add")
    assert len(list(tmp_path.glob("out/schedules/*.csv"))) == 3
    assert stovsp.read_model(tmp_path / "out" / "models" / "model.json").training.days


def test_the_frontier_marks_impossible_fleets_and_states_both_savings(tmp_path):
    text = (ROOT / "scenarios" / "fleet-frontier.toml").read_text().replace("4000", "100")
    text = text.replace("../data", (ROOT / "data").as_posix()).replace(
        "-3, -2, -1, 0, 1, 2, 3", "-4, -1, 0, 2"
    )
    result = stovsp.run_study(study_file(tmp_path, text), tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "results.csv").query("scored_on == 'cross-replay'")
    ours, today = (
        table[table["policy"] == name].groupby("value") for name in ("learned", "current")
    )
    assert ours["possible"].all().to_dict() == {-4: False, -1: True, 0: True, 2: True}
    assert ours["vehicles"].max().tolist()[1:] == [9, 10, 12]
    saved = today["knock_on_minutes"].mean()[0] - ours["knock_on_minutes"].mean()[0]
    assert result.summary["frontier"]["minutes_saved"]["mean"] == pytest.approx(saved)
    knock_on = ours["knock_on_minutes"].mean()
    assert result.summary["finding"][0].startswith(
        f"2 more vehicles would save {knock_on[0] - knock_on[2]:.0f} minutes of knock-on delay a "
        "day (95% interval"
    )
    enough = ours["on_time_share"].mean() >= today["on_time_share"].mean()[0]
    assert result.summary["frontier"]["vehicles_saved"] == -enough.idxmax()
    assert sorted(set(table["day"])) == [f"2026-03-{day:02}" for day in range(9, 14)]
    page = result.report.read_text("utf-8").split("</head>")[1]
    for_all = page.split('id="specialists"')[0]
    assert "4 fewer vehicles</td><td>No schedule was found" in for_all and "impossible" in page
    assert not any(word in for_all for word in ("replay", "policy", "λ"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel = 'x'\n" + SMALL, "did you mean 'title'"),
        (SMALL + "[rules]\nmin_trun = 3", "did you mean 'min_turn'"),
        (SMALL + SWEEP.replace("stress.scale", "stress.scael"), "did you mean 'stress.scale'"),
        (SMALL + SWEEP.replace("[1,", "[-1,"), "stress.scale = -1"),
        (SMALL + SWEEP.replace("stress.scale", "training.lam") + "retrain = false", "cannot both"),
        ("policies = ['lerned']\n" + SMALL, "did you mean 'learned'"),
        ("format = 2\n" + SMALL, "reads format 1"),
        ("[days]\ntasks = 5\nfolders = 'x'", "exactly one"),
        ("[days]\nfolders = 'nowhere'", "nowhere"),
        ("[days", "not valid TOML"),
    ],
)
def test_a_faulty_study_is_refused_before_any_work(tmp_path, text, message):
    result = run_cli("study", study_file(tmp_path, text), "--out", tmp_path / "out")
    assert result.code == 2 and message in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("file", sorted((ROOT / "scenarios").glob("*.toml")), ids=lambda f: f.stem)
def test_each_shipped_study_can_be_read_and_is_in_the_manual(file):
    study = read_study(file)
    assert len(cells(study, file.name)) > len(study.sweep)
    assert f"`{file.stem}`" in (ROOT / "docs" / "studies.md").read_text("utf-8")
