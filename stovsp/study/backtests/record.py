"""What a back-test's folder was begun with, so that a slip cannot replace hours of work."""

from collections.abc import Mapping, Sequence
from typing import Any

from stovsp.errors import InputError
from stovsp.study.backtests.periods import Period
from stovsp.study.repeats import content_key
from stovsp.study.store import Store, code_hash

_Record = dict[str, dict[str, Any]]


def claim(
    store: Store, settings: Mapping[str, Any], periods: Sequence[Period], overwrite: bool
) -> None:
    """Record the run, or refuse if it is not the recorded one. It may end on another date."""
    days = dict.fromkeys(day for period in periods for day in (*period.earlier, *period.days))
    flat = periods[0].days[0].rules.model_dump(mode="json", exclude={"date"})
    for name, value in settings.items():
        flat |= value if isinstance(value, Mapping) else {name: value}
    flat.pop("until")
    flat["dispatch"] = flat.get("dispatch")
    flat.pop("operations", None)  # those of training, which repeat the run's own
    now: _Record = {"settings": flat, "days": {day.name: content_key(day) for day in days}}
    now["version"] = {"code": code_hash()}
    path = store.folder / "begun-with.json"
    before = store.read(path, _Record)
    # A run that failed before it finished any part has nothing to lose.
    begun = any(store.folder.glob("model-*"))
    if before and begun and not overwrite and (change := _change(before, now)):
        raise InputError(
            f"{store.folder.parent}: holds a back-test that was begun with {change}. Go on as "
            "it was begun, choose another --out, or replace it with --overwrite"
        )
    store.write(path, _Record, now)


def _change(before: _Record, now: _Record) -> str:
    def shown(value: Any) -> str:
        return "not set" if value is None or value == [] else str(value)[:60]

    old, new = before.get("settings", {}), now["settings"]
    if names := [name for name in new if old.get(name, new[name]) != new[name]]:
        return "other settings: " + "; ".join(
            f"{name} was {shown(old[name])} and is now {shown(new[name])}" for name in names[:4]
        )
    old, new = before.get("days", {}), now["days"]
    if before.get("version") != now["version"]:  # which may give the same day another key
        old, new = dict.fromkeys(old, ""), dict.fromkeys(new, "")
    for date in sorted(old.keys() | new.keys()):
        if date <= min(max(old, default=""), max(new)) and old.get(date) != new.get(date):
            how = (
                "is new" if date not in old else "has changed" if date in new else "is now left out"
            )
            return f"other days: {date} {how}"
    return ""
