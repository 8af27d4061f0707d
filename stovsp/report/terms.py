"""The words that a page explains, and the names of the policies."""

from collections.abc import Iterable

# A policy is called by the name that users type. These are a few words to go with it, and more.
_POLICIES = {
    "learned": ("learns from past days", "prices connections by weights learned from past days"),
    "polished": ("learns, then polishes", "improves the learned schedule on its simulated cost"),
    "exact": ("seeks the optimum", "is the optimum on the planning scenarios, as time allows"),
    "search": (
        "searches with no learning",
        "looks for the least delay within today's limits, or least cost within garages and range",
    ),
    "decay": ("avoids short layovers", "puts a price on short idle time that fades as it grows"),
    "buffer": ("aims at a fixed layover", "aims at a fixed idle time"),
    "deterministic": ("ignores delay", "ignores delay"),
    "expected-delay": ("allows for mean delay", "prices the delay that a task passes on"),
    "percentile": ("pads running times", "pads running times"),
    "even": ("moves trips evenly", "moves trips as if all had the same delays"),
    "unshifted": ("moves no trip", "moves no trip"),
    "planned": ("the blocks as planned", "is the operator's blocks as planned, before any swap"),
    "current": ("today's schedule", "is today's schedule, the operator's own"),
}
# A page explains each where its pattern matches. Python and JavaScript both read the patterns.
TERMS = {
    r"knock-on": "Knock-on delay is the time that trips wait for a late vehicle, all added up.",
    r"interval": "The 95% interval is the range in which the true average probably lies.",
    r"\bplan\b(?! again)": "A plan is stovsp's schedule, which says what each vehicle runs.",
    r"\bcosts?\b": "Cost adds up everything that the rules give a price.",
    r"on time": "On time is the share of trips that are no later than the rules allow.",
    r"delay minutes": "Delay minutes are how late trips end, from any cause, all added up.",
    r"\bblocks?\b": "A block is one outing of a vehicle, from the garage and back.",
    r"paid hour": "Paid hours run from leaving the garage to coming back, over all vehicles.",
    r"route change": "A route change is a vehicle going on to a trip of another route.",
    r"empty minute": "Empty minutes are driven without passengers.",
    r"layover": "A layover is a vehicle's wait between two trips.",
    r"(?<!to )\bspares?\b": "A spare stands by, to take over from a late or broken vehicle.",
    r"\bswaps?\b": "In a swap, a waiting vehicle takes over the work of a late one.",
    r"dispatcher": "A dispatcher gives late vehicles' work to others as the day unfolds.",
    r"\bnotice\b": "Notice is the least time between a change and the trip that it moves.",
    r"headway": "A headway is the gap between two departures of a route.",
    r"\breserve\b": "The reserve is the charge that a battery should never go below.",
    r"\btasks?\b": "A task is one trip or flight.",
    r"\bpolic(y|ies)\b": "A policy is a method of making schedules.",
    r"baseline": "A baseline is a simple method that the learned one is measured against.",
    r"\bscenarios?\b": "A scenario is one possible set of delays for all the trips of a day.",
    r"(?<!cross-)replay": "Replay tests a past day's schedule on that day's own delays.",
    r"cross-replay": "Cross-replay tests a past day's schedule on the delays of other past days.",
    r"own delay": "A trip's own delay is what it would have whichever vehicle ran it.",
    r"\bmodel\b": "The model is what stovsp learned from earlier days.",
    r"\brefits?\b": "A refit trains the model again, on the days known by then.",
    r"\bsweep\b": "A sweep runs the study again for each value of one setting.",
    r"\bfeatures?\b": "A feature is a fact about two trips that one vehicle could run in turn.",
    r"λ": "λ is the amount of noise that training adds, so that it does not fit luck.",
}


def gloss(policy: str) -> str:
    return _POLICIES[policy][0]


def plain_name(policy: str) -> str:
    """As "“deterministic” (ignores delay)", for a sentence."""
    return f"“{policy}” ({gloss(policy)})"


def policy_legend(names: Iterable[str]) -> str:
    return f"The policies: {'; '.join(f'“{name}” {_POLICIES[name][1]}' for name in names)}."
