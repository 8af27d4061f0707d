"""Charts that compare policies."""

from collections.abc import Callable, Sequence
from textwrap import wrap

import numpy as np
import plotly.graph_objects as go

from stovsp.delays.fitted import DelayModel
from stovsp.delays.records import own_delays
from stovsp.delays.source import Use
from stovsp.learning.intervals import Estimate
from stovsp.policy.model import Model
from stovsp.policy.planner import OPERATORS
from stovsp.problem.day import Day
from stovsp.report.style import BLUE, GREY, ORANGE, SKY, add_line, chart, dotted, look, plain
from stovsp.study.figures import FIGURES, KNOCK_ON
from stovsp.study.studies.design import value_label
from stovsp.study.studies.steps import FLEET, Steps
from stovsp.study.table import Section


def savings_chart(
    rows: Sequence[tuple[str, Estimate | str]], good: int, unit: str = ""
) -> go.Figure:
    """A bar and its interval for each row, or the words in its place. `good` is a gain's sign."""
    lines = [[cut for line in name.split("\n") for cut in wrap(line, 26)] for name, _ in rows]
    names = ["<br>".join(map(plain, each)) for each in lines]
    pitch = max(30, 15 * max(name.count("<br>") + 1 for name in names) + 8)
    drawn = chart(height=max(120, 40 + pitch * len(rows)))
    bars = {at: each for at, (_, each) in enumerate(rows) if isinstance(each, Estimate)}
    above = [None if each.high is None else each.high - each.mean for each in bars.values()]
    below = [None if each.low is None else each.mean - each.low for each in bars.values()]
    drawn.add_bar(
        x=[round(each.mean, 2) for each in bars.values()],
        y=list(bars),
        orientation="h",
        width=0.55,
        marker={"color": [SKY if each.mean * good >= 0 else ORANGE for each in bars.values()]},
        error_x={"array": above, "arrayminus": below, "color": "#222", "visible": any(below)},
        texttemplate="" if any(below) else f"%{{x}}{unit}",
        hovertemplate=f"%{{x}}{unit}<extra></extra>",
    )
    ends = [0, *(end or 0 for each in bars.values() for end in (each.mean, each.low, each.high))]
    low, high = min(ends), max(ends) if any(ends) else 1
    side = 1 if high >= -low else -1  # words go where there is room
    for at, (_, each) in enumerate(rows):
        if isinstance(each, str):
            drawn.add_annotation(
                x=0, y=at, text=each, showarrow=False, xanchor="left" if side > 0 else "right",
                xshift=4 * side, font={"color": "#555"},
            )  # fmt: skip
    room = 0.05 * (high - low)
    drawn.update_xaxes(range=[low - room, high + room], ticksuffix=unit, tickangle=0, nticks=5)
    drawn.update_xaxes(zeroline=True, zerolinecolor="#222")
    return drawn.update_yaxes(
        tickvals=list(range(len(rows))), ticktext=names, range=[len(rows) - 0.5, -0.5],
        showgrid=False, showline=False,
    )  # fmt: skip


def rivals_chart(section: Section, figure: str, named: Callable[[str], str] = str) -> go.Figure:
    """What the first policy saves against each rival: minutes of knock-on, or else a share."""
    rows = []
    for rival, contrast in section.rivals.items():
        change = contrast.difference(figure) if figure == KNOCK_ON else contrast.percent(figure)
        rows += [(named(rival), change.scaled(-1))] if change else []
    rows.sort(key=lambda row: -row[1].mean)
    return savings_chart(rows, 1, "" if figure == KNOCK_ON else "%")


def sweep_chart(steps: Steps, figure: str, against: str | None = None) -> go.Figure:
    """`figure` for each policy along a sweep, or its percentage above the policy `against`.

    A sweep of an allowance is drawn against the limits that it gives, where today is one point.
    """
    limits = steps.with_today
    values = [round(steps.most(point), 1) if limits else point.value for point in steps.points]
    numeric = all(isinstance(v, int | float) and not isinstance(v, bool) for v in values)
    x = values if numeric else [plain(value_label(value)) for value in values]
    means = [point.section.means if point.section else {} for point in steps.points]
    title = "vehicles beyond today's fleet" if steps.setting == FLEET else steps.setting
    title = f"limit on {FIGURES[steps.limit].label}" if limits else title
    drawn = chart(title, f"% above {against}" if against else FIGURES[figure].label)
    for policy in dict.fromkeys(name for each in means for name in each):
        y = [each.get(policy, {}).get(figure) for each in means]
        if limits and policy == limits.today:
            today, marker = limits.means[policy], look(policy) | {"size": 12}
            at = [round(today[steps.limit], 1)], [today[figure]]
            drawn.add_hline(today[figure], line=dotted())
            add_line(drawn, policy, *at, marker, mode="markers")
            continue
        if against:
            y = [
                100 * (v / each[against][figure] - 1)
                if v is not None and each.get(against, {}).get(figure)
                else None
                for v, each in zip(y, means, strict=True)
            ]
        dash = "dash" if policy in OPERATORS else "solid"
        add_line(drawn, policy, x, y, look(policy), dash=dash)
    absent = "no plan found" if limits else "impossible"  # a search proves nothing
    absent = "no duties found" if steps.of_drivers else absent
    policies = {policy for each in means for policy in each}
    planned = policies - set(OPERATORS) or policies
    for number, (value, each) in enumerate(zip(x, means, strict=True)):
        if not any(figure in each[policy] for policy in each if policy in planned):
            drawn.add_scatter(x=[value], y=[None], showlegend=False)
            place = value if numeric else number  # a name such as "30" would be read as a position
            drawn.add_annotation(
                x=place, y=0.5, yref="paper", text=absent, textangle=-90, showarrow=False,
                font={"color": "#555"}, bgcolor="#eee", borderpad=5,
            )  # fmt: skip
    drawn.update_xaxes(type="linear" if numeric else "category", tickvals=x)
    return drawn.update_yaxes(tickformat=".1~%" if FIGURES[figure].form.endswith("%") else None)


def spread_chart(delays: dict[str, np.ndarray]) -> go.Figure:
    drawn = chart("minutes of delay in a day", "share of days with more")
    shares = np.linspace(0, 1, 201)
    for policy, values in delays.items():
        x = np.quantile(values, shares).round(1).tolist()
        marker = look(policy) | {"maxdisplayed": 5, "size": 7}
        add_line(drawn, policy, x, (1 - shares).round(3).tolist(), marker)
    drawn.add_hline(0.05, line=dotted())
    return drawn.update_yaxes(tickformat=".0%")


def training_chart(model: Model) -> go.Figure:
    drawn = chart("oracle calls", "perturbed cost per task")
    calls, risk = zip(*model.training.curve, strict=True)
    add_line(drawn, "best so far", calls, risk, {"color": BLUE, "size": 5})
    return drawn


def weights_chart(model: Model, most: int = 12) -> go.Figure:
    top = sorted(model.features, key=lambda feature: -abs(feature.weight))[:most]
    drawn = chart("weight, in minutes")
    drawn.add_bar(
        x=[round(feature.weight, 3) for feature in top],
        y=[plain(feature.name) for feature in top],
        orientation="h",
        marker={"color": [BLUE if feature.weight > 0 else ORANGE for feature in top]},
    )
    return drawn.update_yaxes(autorange="reversed", dtick=1, tickfont={"size": 10})


def calibration_chart(model: DelayModel, days: Sequence[Day]) -> go.Figure:
    rng, predicted, observed = np.random.default_rng(0), [], []
    for day in days:
        tasks, delays = own_delays(day)
        predicted.append(model.draw(day, 200, rng, Use.SCORING).run_delay[tasks].ravel())
        observed.append(delays)
    levels = [1, 5, *range(10, 100, 10), 95, 98, 99]
    x, y = (
        np.percentile(np.concatenate(v), levels).round(1).tolist() for v in (predicted, observed)
    )
    drawn = chart("predicted own delay, minutes", "observed own delay, minutes")
    ends = [min(x + y), max(x + y)]
    add_line(drawn, "perfect model", ends, ends, {"color": GREY}, mode="lines", dash="dot")
    text = [f"{level}%" if level in (1, 50, 90, 95, 98, 99) else "" for level in levels]
    add_line(
        drawn,
        "percentiles",
        x,
        y,
        look("learned"),
        mode="markers+text",
        text=text,
        textposition="top left",
    )
    room = 0.15 * (ends[1] - ends[0]) or 1  # for the labels above and to the left
    drawn.update_xaxes(range=[ends[0] - room, ends[1] + room / 3])
    return drawn.update_yaxes(range=[ends[0] - room / 3, ends[1] + room])
