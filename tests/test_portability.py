"""What Windows and managed machines do differently, as far as it can be played out here."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import stovsp
from stovsp import compiled
from stovsp.workers import pool
from tests.helpers import run_cli

PACKAGE = Path(stovsp.__file__).parent


def python(*arguments, **environment):
    variables = os.environ | {"PYTHONPATH": str(PACKAGE.parent)} | environment
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, env=variables
    )


def test_spawned_workers_give_the_same_result_and_keep_within_the_limit(city_days, monkeypatch):
    monkeypatch.setattr(pool, "START", "spawn")
    monkeypatch.setattr(pool, "MOST", 1)
    here, there = (stovsp.compare(city_days, "city", workers=n).by_day() for n in (1, 100))
    assert here.equals(there)


def die(shared, job):
    os._exit(1)


def test_a_worker_that_dies_is_a_clear_error():
    with pytest.raises(stovsp.InputError, match="__main__"), pool.Workers(2).sharing(0) as run:
        run(die, [1])


def test_a_workbook_that_is_open_is_named_before_the_work(example_folder, tmp_path, monkeypatch):
    out, opened = tmp_path / "s.xlsx", Path.open
    out.write_text("old")

    def locked(path, mode="r", *rest, **named):
        if path == out and mode != "rb":
            raise PermissionError(13, "Permission denied")
        return opened(path, mode, *rest, **named)

    monkeypatch.setattr(Path, "open", locked)
    monkeypatch.setattr(stovsp, "schedule", None, raising=False)
    result = run_cli("schedule", example_folder, "--out", out)
    assert result.code == 2 and "Excel" in result.err and out.read_bytes() == b"old"


def test_a_result_is_kept_if_its_file_is_opened_meanwhile(example_folder, tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "replace", locked)
    result = run_cli("schedule", example_folder, "--out", tmp_path / "s.xlsx")
    (kept,) = tmp_path.glob("s-*.xlsx")
    assert result.code == 2 and str(kept) in result.err
    assert stovsp.evaluate(example_folder, kept).figures["cost"] == 1042


def test_days_replace_no_folder_as_windows_cannot(tmp_path, monkeypatch):
    def as_on_windows(move, barred):
        def checked(source, target):
            assert not barred(target)
            return move(source, target)

        return checked

    monkeypatch.setattr(os, "rename", as_on_windows(os.rename, os.path.exists))
    monkeypatch.setattr(os, "replace", as_on_windows(os.replace, os.path.isdir))
    for size in (5, 5, 6):
        stovsp.generate(size, 1, 2, out=tmp_path / "day", overwrite=True)
    assert len(stovsp.read_day(sorted(tmp_path.glob("day/**/tasks.csv"))[-1]).tasks) == 6


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_console_without_the_symbols_gets_them_spelled_out(encoding):
    shown = python("-m", "stovsp", "train", "--help", PYTHONIOENCODING=encoding)
    assert shown.returncode == 0 and b"lambda" in shown.stdout
    code = "from stovsp.cli.output import *; spell_out_symbols(); print('λ −3 A → 東')"
    assert python("-c", code, PYTHONIOENCODING=encoding).stdout.strip() == rb"lambda -3 A -> \u6771"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_workers_are_the_cores_that_may_be_used():
    code = "import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})\n"
    assert (
        python("-c", code + "from stovsp.cli.options import CORES; print(CORES)").stdout[:1] == b"1"
    )


def test_code_compiles_where_no_cache_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert compiled.cache_folder([tmp_path / "file", tmp_path]).parent == tmp_path
    monkeypatch.setattr(compiled, "_CACHE", compiled.cache_folder([tmp_path / "file"]))
    double = compiled.compiled()(lambda x: 2 * x)
    assert double(2) == 4 and double.stats.cache_path is None


def test_a_change_in_a_function_that_another_file_calls_is_compiled_anew(tmp_path):
    """Otherwise an upgrade could leave a caller with the old code inside it."""
    head = "from stovsp.compiled import compiled\n"
    for caller, called in (("top", "middle"), ("middle", "bottom")):
        body = f"@compiled()\ndef {caller}():\n    return {called}()\n"
        (tmp_path / f"{caller}.py").write_text(f"{head}from {called} import {called}\n{body}")
    code = f"import sys; sys.path.append({str(tmp_path)!r}); import top; print(top.top())"
    for value in (1, 22):
        body = f"@compiled()\ndef bottom():\n    return {value}\n"
        (tmp_path / "bottom.py").write_text(head + body)
        assert int(python("-c", code, NUMBA_CACHE_DIR=str(tmp_path)).stdout) == value
