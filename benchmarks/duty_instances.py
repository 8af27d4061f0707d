"""The published instances of drivers' duties: as day folders, and with a check of their own.

The check reads the instance itself, has its rules written in, and uses nothing of stovsp.
"""

import gzip
import json
from itertools import pairwise

import pandas as pd

NO_WAY = 99999


def read_instance(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def task_id(leg):
    return f"{leg['tour']}-{leg['start']}"


def write_day(instance, folder):
    folder.mkdir(parents=True)
    (folder / "day.toml").write_text('time_unit = "minutes"\npull_minutes = 0\n')
    minutes = instance["distances"]
    tables = {
        "tasks": [
            {
                "task_id": task_id(leg),
                "start": leg["start"],
                "end": leg["end"],
                "origin": leg["startPos"],
                "destination": leg["endPos"],
                "current_vehicle": leg["tour"],
            }
            for leg in instance["legs"]
        ]
    }
    used = {str(leg[end]) for leg in instance["legs"] for end in ("startPos", "endPos")}
    tables["reliefs"] = [
        {
            "place": place,
            "sign_on_minutes": extra["startWork"],
            "sign_off_minutes": extra["endWork"],
            "change_minutes": minutes[place][place],
        }
        for place, extra in instance["extra"].items()
        if place in used
    ]
    tables["driver_travel"] = [
        {"from": a, "to": b, "minutes": ride}
        for a, row in minutes.items()
        for b, ride in row.items()
        if a != b and ride < NO_WAY and {a, b} <= used
    ]
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    return folder


def checked_cost(instance, table):
    """The cost of the duties in a table of `duty` and `task_id`. Asserts that they are legal."""
    legs = {task_id(leg): leg for leg in instance["legs"]}
    table = table[table["task_id"] != ""]
    assert sorted(table["task_id"]) == sorted(legs)
    assert len(legs) == len(instance["legs"])
    return sum(
        duty_cost(instance, sorted((legs[task] for task in tasks), key=lambda leg: leg["start"]))
        for _, tasks in table.groupby("duty")["task_id"]
    )


def duty_cost(instance, legs):
    start = legs[0]["start"] - instance["extra"][str(legs[0]["startPos"])]["startWork"]
    end = legs[-1]["end"] + instance["extra"][str(legs[-1]["endPos"])]["endWork"]
    assert end - start <= 840
    assert sum(leg["end"] - leg["start"] for leg in legs) <= 540
    rides = changes = splits = split_time = of_20 = of_15 = 0
    rests, early_rest = [], False
    driven = legs[0]["end"] - legs[0]["start"]
    for one, other in pairwise(legs):
        gap = other["start"] - one["end"]
        moves, changes_bus = one["endPos"] != other["startPos"], one["tour"] != other["tour"]
        way = instance["distances"][str(one["endPos"])][str(other["startPos"])]
        assert gap >= (way if moves or changes_bus else 0)
        of_20, of_15 = of_20 + (gap >= 20), of_15 + (gap >= 15)
        if gap >= 30 or of_20 == 2 or of_15 == 3:
            driven = of_20 = of_15 = 0
        driven += other["end"] - other["start"]
        assert driven <= 240
        rides += way * moves
        changes += changes_bus
        free = gap - way * moves
        if free >= 180:
            splits += 1
            split_time += free
        elif free >= 15:
            rests.append(range(int(one["end"]), int(one["end"] + free)))
            early_rest |= one["end"] - start - split_time <= 360

    def inside(margin):
        return [sum(start + margin <= minute < end - margin for minute in rest) for rest in rests]

    rested = early_rest and any(len(rest) >= 30 for rest in rests)
    most = 90 if any(part >= 30 for part in inside(180)) else 60
    unpaid = min(sum(part for part in inside(120) if part >= 15), most) if rested else 0
    work = end - start - split_time - unpaid
    assert work <= 600
    assert rested or work < 360
    assert work <= 540 or sum(map(len, rests)) >= 45
    return 2 * max(work, 390) + end - start + rides + 30 * changes + 180 * splits
