"""Why a plan follows a task as it does, in words and tables."""

from stovsp.policy.explanation import Explanation
from stovsp.policy.features import describe
from stovsp.report.words import Table

_FEATURES_SHOWN = 9
_HEADER = ["next task", "idle", "empty run", "knock-on", "price", "day's price", "day's cost"]


def reason_in_words(why: Explanation) -> str:
    def does(task: str | None) -> str:
        return f"do {task}" if task else "end its day"

    made = why.choices[0].task
    reason = {
        "price": "no other choice gives the whole day a lower price",
        "limit": f"of a limit, and not a price: {', '.join(why.limits)}",
        "delay": "the search found the least simulated delay so, and not because of a price",
    }[why.decided_by]
    text = f"After {why.task} the vehicle {f'does {made}' if made else 'ends its day'}"
    otherwise = f" By the prices alone it would {does(why.cheapest)}." * (why.cheapest != made)
    return f"{text}, because {reason}.{otherwise}"


def choices_table(why: Explanation) -> Table:
    rows = []
    for each in why.choices:
        notes = ["chosen"] * (each is why.choices[0]) + ["current"] * each.current
        notes += ["ruled out by the rules or the fleet"] * (each.price is None)
        notes += [f"breaks {' and '.join(each.breaks)}"] * bool(each.breaks)
        own = (each.idle_minutes, each.empty_run_minutes, each.knock_on_minutes, each.price)
        cells = ["" if v is None else f"{v:z.1f}" for v in own]
        cells += ["" if v is None else f"{v:+z.2f}" for v in (each.day_price, each.day_cost)]
        rows.append([each.task or "(none)", *cells, str(each.vehicles or ""), ", ".join(notes)])
    return [*_HEADER, "vehicles", ""], rows


def method_in_words(why: Explanation) -> str:
    others = "Each choice has the rest of the day planned anew around it."
    if not why.replanned:
        others = "For each other choice, two vehicles of the plan trade the rest of their days."
    return f"Times are minutes. {others} The day's cost is simulated on the {why.scored_on}."


def price_table(why: Explanation) -> Table:
    parts = list(why.by_feature.items())
    if rest := parts[_FEATURES_SHOWN:]:
        parts[_FEATURES_SHOWN:] = [("all other features", sum(price for _, price in rest))]
    return [], [[name, f"{price:+z.2f}", describe(name)] for name, price in parts]
