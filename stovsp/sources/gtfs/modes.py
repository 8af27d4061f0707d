"""Modes of transport, by their GTFS route types and by the words that records have for them."""

import math
import re

# Each mode's route types in the reference, the first digits of its extended ones, and its words.
# The first words that match count: a "Rail Replacement Bus Service" is a bus.
_MODES = {
    "trolleybus": ((11,), (8,), "trolley ?bus"),
    "bus": ((3,), (2, 7), "bus|coach"),
    "monorail": ((12,), (), "monorail"),
    "lift": ((6,), (13,), "aerial|lift|telecabin|elevator|cable car service"),
    "tram": ((0, 5), (9,), r"\btram|streetcar|light rail|cable car"),
    "funicular": ((7,), (14,), "funicular|inclined"),
    "taxi": ((), (15,), "taxi"),
    "metro": ((1,), (4, 5, 6), r"subway|metro|underground|\burban rail|heavy rail"),
    "rail": ((2,), (1, 3), "rail|train"),
    "ferry": ((4,), (10, 12), "ferry|water"),
    "air": ((), (11,), "^air$"),
}


def mode_of(route_type: float) -> str:
    for name, (basic, extended, _) in _MODES.items():
        if route_type in basic or (route_type >= 100 and route_type // 100 in extended):
            return name
    return "bus" if math.isnan(route_type) else f"type {route_type:g}"


def mode_named(text: str) -> str:
    """A TIDES `route_type` or `ntd_mode`, as the mode that a feed would give."""
    if re.fullmatch(r"\d+(\.0)?", text):
        return mode_of(float(text))
    text = text.lower()
    return next((mode for mode, (*_, words) in _MODES.items() if re.search(words, text)), text)
