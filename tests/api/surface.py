"""The public surface of whichever stovsp is imported, as plain JSON values.

Run as a script on a release, it prints the snapshot that later versions are held to.
"""

import inspect
import json
import tempfile
from operator import attrgetter
from pathlib import Path

import typer

import stovsp
from stovsp.cli.main import app

# What docs/api.md of the releases shows of each function's result. A dot leads into a part of it.
ATTRIBUTES = {
    "read_day": ["name", "to_frame", "to_networkx", "with_rules"],
    "import_history": ["days", "to_frame"],
    "import_gtfs": ["days", "to_frame"],
    "train": ["names", "weights"],
    "schedule": [
        *("to_frame", "figure", "save", "lower_bound", "needed_shifts", "least_delay"),
        *(f"against_today.{name}" for name in ("today", "plan", "better", "worse")),
    ],
    "schedule_season": ["plans", "days", "to_frame", "save"],
    "suggest": [
        *("changes", "summary", "to_frame", "to_dict"),
        *("accept", "against_today", "save_report"),
    ],
    "evaluate": ["figures", "percentiles", "scored_on", "breaches", "events", "to_dict"],
    "compare": ["to_frame", "by_day", "notes", "save", "to_dict"],
    "explain": ["choices", "by_feature"],
    "bound": ["to_dict"],
    "run_study": ["results", "summary", "report"],
    "backtest": ["results", "summary", "report"],
    "runtimes": ["summary", "notes", "to_frame", "to_dict", "save"],
}
STUDY = 'format = 1\ntitle = "T"\npolicies = ["buffer", "deterministic"]\n[days]\ntasks = [6]\n'


def parameters(member):
    """(name, kind, default) in order, or None for what is not a function."""
    if not inspect.isroutine(member):
        return None
    return [
        [p.name, p.kind.name, "required" if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(member).parameters.values()
    ]


def names():
    return {name: parameters(getattr(stovsp, name)) for name in stovsp.__all__}


def results(folder):
    """A small real result of each function in ATTRIBUTES."""
    stovsp.init(folder)
    samples = folder / "data" / "samples"
    (folder / "study.toml").write_text(STUDY + "[split]\ntrain = 2\ntest = 2\n")
    known, fresh = (stovsp.generate(8, 4, 5, 5, seed=seed) for seed in (0, 1))
    day, model = fresh[0], stovsp.train(known, budget=50)
    plan = stovsp.schedule(day, model)
    flights = stovsp.import_history(samples / "flights.csv")
    rules = {"assume": ["mean=6% spread=12%"]}
    town = stovsp.import_gtfs(samples / "town-feed", "2026-03-16", rules=rules)
    first = flights.days[:4]
    return {
        "read_day": stovsp.read_day(day.to_frame().assign(start=0, end=1)),
        "import_history": flights,
        "import_gtfs": town,
        "train": model,
        "schedule": stovsp.schedule(town.days[0]),
        "schedule_season": stovsp.schedule_season(town.days),
        "suggest": stovsp.suggest(town.days[0], changes=1),
        "evaluate": stovsp.evaluate(day, plan),
        "compare": stovsp.compare(fresh, model),
        "explain": stovsp.explain(day, plan.to_frame()["task_id"][0], model),
        "bound": stovsp.bound(model, known, fresh, budget=20),
        "run_study": stovsp.run_study(folder / "study.toml", folder / "out"),
        "backtest": stovsp.backtest(first, first[-1].name, folder / "backtest", budget=50),
        "runtimes": stovsp.runtimes(flights.days),
    }


def attributes(folder):
    return {
        f"{function}().{name}": parameters(attrgetter(name)(result))
        for function, result in results(folder).items()
        for name in ATTRIBUTES[function]
    }


def commands(command=None, path="stovsp"):
    """Each command's arguments in order, and its flags."""
    command = command or typer.main.get_command(app)
    found = {path: {"arguments": [], "flags": {}}}
    for p in command.params:
        use = {"required": p.required, "values": 0 if getattr(p, "is_flag", False) else p.nargs}
        use |= {"repeats": p.multiple, "default": None if p.name == "workers" else p.default}
        if p.param_type_name == "argument":
            found[path]["arguments"].append(use)
        else:
            found[path]["flags"] |= dict.fromkeys([*p.opts, *p.secondary_opts], use)
    for name, each in getattr(command, "commands", {}).items():
        found |= commands(each, f"{path} {name}")
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        surface = {"names": names(), "attributes": attributes(Path(scratch))}
    print(json.dumps(surface | {"commands": commands()}))
