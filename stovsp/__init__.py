"""Vehicle schedules that hold up when things run late.

The names below are the whole public interface. They load on first use, as their libraries are slow
to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stovsp.errors import InputError, NoSolutionError

if TYPE_CHECKING:
    from stovsp.api.checks import check
    from stovsp.api.days import generate, import_history, read_day
    from stovsp.api.feeds import export_gtfs, import_gtfs
    from stovsp.api.models import bound, compare, read_model, train
    from stovsp.api.problems import learn
    from stovsp.api.schedules import evaluate, explain, schedule
    from stovsp.api.studies import init, run_study
    from stovsp.problem.day import Day

__all__ = [
    "Day",
    "InputError",
    "NoSolutionError",
    "bound",
    "check",
    "compare",
    "evaluate",
    "explain",
    "export_gtfs",
    "generate",
    "import_gtfs",
    "import_history",
    "init",
    "learn",
    "read_day",
    "read_model",
    "run_study",
    "schedule",
    "train",
]
_HOMES = (
    "problem.day",
    "api.days",
    "api.schedules",
    "api.models",
    "api.studies",
    "api.problems",
    "api.feeds",
    "api.checks",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"stovsp.{home}"), name, None):
                return found
    raise AttributeError(f"module 'stovsp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
