"""Vehicle schedules that hold up when things run late.

Times and delays are in minutes, and costs in one currency of your choice. A path will do for a day,
a model or a schedule. These parameters mean the same in every function:

- `rules`: costs and rules by their keys in `day.toml`, which they override.
- `operations`: a dispatcher, spares, breakdowns and the like, by the keys in docs/operations.md.
- `encoding`, `columns`, `date_order`: the input's text encoding; the header that each column has
  there, as {"start": "Departure"}; and "dmy" or "mdy", for dates such as 01/02/2025.
- `out`, `overwrite`: where to write the result too, and whether to replace days that differ.
- `seed`: fixes every random draw, so that a result repeats.
- `workers`, `cluster`: how many processes to use, or the address of a Dask scheduler.
- `progress`: called with the name of a stage and the share of the work that is done.

Bad input raises InputError, and rules that cannot be met raise NoSolutionError. The names below are
the whole public interface. They load on first use, as their libraries are slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stovsp.errors import InputError, NoSolutionError

if TYPE_CHECKING:
    from stovsp.api.backtests import backtest, pool_backtests
    from stovsp.api.checks import check
    from stovsp.api.days import generate, import_history, read_day
    from stovsp.api.duties import duties
    from stovsp.api.evaluations import evaluate
    from stovsp.api.feeds import export_gtfs, export_tods, import_gtfs
    from stovsp.api.models import bound, compare, read_model, train
    from stovsp.api.problems import learn
    from stovsp.api.replans import replan
    from stovsp.api.runtimes import runtimes
    from stovsp.api.schedules import explain, schedule
    from stovsp.api.season import schedule_season
    from stovsp.api.studies import init, run_study
    from stovsp.api.suggestions import suggest
    from stovsp.problem.day import Day

__all__ = [
    "Day",
    "InputError",
    "NoSolutionError",
    "backtest",
    "bound",
    "check",
    "compare",
    "duties",
    "evaluate",
    "explain",
    "export_gtfs",
    "export_tods",
    "generate",
    "import_gtfs",
    "import_history",
    "init",
    "learn",
    "pool_backtests",
    "read_day",
    "read_model",
    "replan",
    "run_study",
    "runtimes",
    "schedule",
    "schedule_season",
    "suggest",
    "train",
]
_HOMES = (
    "problem.day",
    "api.days",
    "api.schedules",
    "api.evaluations",
    "api.models",
    "api.studies",
    "api.problems",
    "api.season",
    "api.feeds",
    "api.checks",
    "api.suggestions",
    "api.replans",
    "api.duties",
    "api.backtests",
    "api.runtimes",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"stovsp.{home}"), name, None):
                return found
    raise AttributeError(f"module 'stovsp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
