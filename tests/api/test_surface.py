"""A program written against any release keeps working.

Each snapshot is what `surface.py` printed for its release. Never edit one.
"""

import json
import re
from importlib.metadata import version

import pytest

from tests.api import surface
from tests.helpers import run_cli
from tests.studies import ROOT

RELEASES = {
    commit: json.loads((ROOT / "tests" / "fixtures" / f"surface-{commit}.json").read_text("utf-8"))
    for commit in ("69f2315", "8991a98")
}
COMMANDS = surface.commands()


def released(part):
    return [(commit, name) for commit, snapshot in RELEASES.items() for name in snapshot[part]]


def broken_calls(old, new):
    """The parameters for which a call that suited `old` would fail, or mean something else."""
    if old is None or new is None:
        return [] if old == new else ["a function on one side only"]
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    broken = []
    for place, (name, kind, default) in enumerate(old):
        new_place, new_kind, new_default = now.pop(name, (None, None, None))
        if kind == "KEYWORD_ONLY":
            reached = new_kind in (kind, "POSITIONAL_OR_KEYWORD")
        else:
            reached = new_kind == kind and (new_place == place or kind == "VAR_KEYWORD")
        if not reached or default not in ("required", new_default):
            broken.append(name)
    return broken + [name for name, (*_, default) in now.items() if default == "required"]


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        (lambda a, b=1, *, d=0, c=2: 0, []),
        (lambda a=0, b=1, c=2: 0, []),
        (lambda a, d=0, b=1, *, c=2: 0, ["b"]),
        (lambda a, *, b=1, c=2: 0, ["b"]),
        (lambda a, b=1, *, c=3: 0, ["c"]),
        (lambda a, b=1, *, d: 0, ["c", "d"]),
    ],
)
def test_the_check_tells_a_break_from_an_addition(new, broken):
    old = surface.parameters(lambda a, b=1, *, c=2: 0)
    assert broken_calls(old, surface.parameters(new)) == broken


@pytest.mark.parametrize(("commit", "name"), released("names"))
def test_a_released_name_takes_the_same_calls(commit, name):
    assert broken_calls(RELEASES[commit]["names"][name], surface.names()[name]) == []


def test_results_keep_their_released_attributes(tmp_path):
    now = surface.attributes(tmp_path)
    broken = {
        (commit, name): broken_calls(RELEASES[commit]["attributes"][name], now[name])
        for commit, name in released("attributes")
    }
    assert not any(broken.values()), broken


@pytest.mark.parametrize(("commit", "command"), released("commands"))
def test_a_released_command_keeps_its_arguments_and_flags(commit, command):
    old, new = RELEASES[commit]["commands"][command], COMMANDS[command]
    assert new["arguments"][: len(old["arguments"])] == old["arguments"]
    assert {flag: new["flags"].get(flag) for flag in old["flags"]} == old["flags"]
    added = [use for flag, use in new["flags"].items() if flag not in old["flags"]]
    assert not any(use["required"] for use in added + new["arguments"][len(old["arguments"]) :])


def test_version():
    result = run_cli("--version")
    assert (result.code, result.out) == (0, f"stovsp {version('stovsp')}\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_no_value_beside_a_switch(command):
    result = run_cli(*command.split()[1:], "--help")
    assert result.code == 0 and "Show this message" in result.out
    assert "bool" not in result.out.lower()


@pytest.mark.parametrize(("flag", "vehicles"), [("--route-changes", 1), ("--no-route-changes", 2)])
def test_a_rule_is_switched_on_and_off(flag, vehicles, tmp_path):
    tasks = "task_id,start,end,origin,destination,route\nA,1:00,2:00,P,P,1\nB,3:00,4:00,P,P,2\n"
    (tmp_path / "tasks.csv").write_text(tasks)
    result = run_cli("schedule", tmp_path, flag, "--out", tmp_path / "plan.csv")
    assert re.search(rf"^ +vehicles +{vehicles}$", result.out, re.M), result
