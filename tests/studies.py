"""A study small enough to run in a second."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
SMALL = """
[days]
tasks = 12
scenarios = 10
outcomes = 10
[split]
train = 3
test = 3
[training]
budget = 200
"""
SWEEP = """
[[sweep]]
setting = "stress.scale"
values = [1, 2, 3]
"""


def study_file(folder, text):
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return folder / "study.toml"
