"""Walk through history: refit on the earlier days, then plan and score the next ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from stovsp.errors import InputError, NoSolutionError, nearest
from stovsp.policy.model import Model, Training
from stovsp.policy.planner import POLICIES, SEARCH_NEEDS, Planner, is_searched
from stovsp.policy.season import Start, shares_shifts
from stovsp.policy.training import train
from stovsp.problem.day import Day
from stovsp.problem.operations import QUIET, Operations
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.backtests.periods import Batch, Period
from stovsp.study.comparison import default_policies
from stovsp.study.repeats import content_key
from stovsp.study.scoring import Score, Trial, scored_days, shared_starts
from stovsp.study.store import Store
from stovsp.study.studies.running import Progress
from stovsp.workers.pool import Workers

_TRAINING = 0.6  # of a period's work, for the progress shown
_Starts = dict[str, dict[str, Start]]  # by day, then policy


@dataclass(frozen=True, eq=False)
class Refit:
    """A period's scores. Its model stays on disk, since a year may have hundreds."""

    period: Period
    model_file: Path
    scores: list[Score]

    def model(self) -> Model:
        return Model.model_validate_json(self.model_file.read_bytes())


@dataclass(frozen=True)
class Backtest:
    """The first of `policies` is set against the rest. A lone one gets the usual rivals."""

    training: Training
    policies: Sequence[str]
    seed: int
    time_limit: float | None
    store: Store
    workers: Workers
    operations: Operations = QUIET

    def run(self, periods: Sequence[Period], progress: Progress) -> list[Refit]:
        """Each model and each day's scores are kept in the store as soon as they are made."""
        self.check(periods)
        tested = [day for period in periods for day in period.days]

        def show(number: int, stage: str, done: float) -> None:
            label = f"refit {number + 1} of {len(periods)}, {periods[number].name}"
            progress(f"{label}: {stage}", (number + done) / len(periods))

        starts: _Starts = {}
        return [
            self._run_period(p, tested, starts, partial(show, n)) for n, p in enumerate(periods)
        ]

    def _run_period(
        self, period: Period, tested: Sequence[Day], starts: _Starts, show: Progress
    ) -> Refit:
        """Train on the period's earlier days, which tunes the baselines too, and plan its own.

        All the `tested` days decide the rivals, so that every period has the same. The first
        period's model also fills in `starts`, where a season's shifts are fixed before it begins.
        """

        def refit() -> Model:
            def watch(stage: str, done: float, so_far: Model | None) -> None:
                show(stage, _TRAINING * done)

            show("training", 0)
            return train(_copies(period.earlier), self.training, self.workers, watch)

        inputs = [self.training.model_dump(mode="json"), list(map(content_key, period.earlier))]
        model = self.store.kept("model", inputs, Model, refit)
        policies, scores = self._policies(tested, model), []
        if not starts and shares_shifts(tested):
            show("retiming the season", _TRAINING)
            starts |= self._season(tested, model, policies)
        show("planning", _TRAINING)
        for batch in period.batches:
            for scored in self._plan_and_score(batch, model, policies, starts):
                if scored[0].fault:  # to leave the day out would flatter the policy
                    raise NoSolutionError(scored[0].fault)
                scores.append(scored)
                show("planning", _TRAINING + (1 - _TRAINING) * len(scores) / len(period.days))
        in_order = [each for day in sorted(scores, key=lambda s: s[0].day) for each in day]
        return Refit(period, self.store.path("model", inputs), in_order)

    def _season(self, days: Sequence[Day], model: Model, policies: Sequence[str]) -> _Starts:
        trial = Trial(_copies(days), model, policies, self.seed, time_limit=self.time_limit)
        inputs = [model.model_dump(mode="json"), policies, self.seed, self.time_limit]
        found = self.store.kept(
            "season", [inputs, list(map(content_key, days))], dict[str, list[Start]],
            lambda: shared_starts(trial, self.workers),
        )  # fmt: skip
        return {day.name: {k: each[i] for k, each in found.items()} for i, day in enumerate(days)}

    def _plan_and_score(
        self, batch: Batch, model: Model, policies: Sequence[str], starts: _Starts
    ) -> Iterator[list[Score]]:
        """Each day's scores, those that an earlier run made first."""
        shared = starts.get(batch.days[0].name, ())
        by_policy = {name: [starts[day.name][name] for day in batch.days] for name in shared}
        trial = Trial(
            _copies(batch.days), model, policies, self.seed, self.operations,
            time_limit=self.time_limit, lenders=_copies(batch.lenders), deployed=True,
            starts=by_policy,
        )  # fmt: skip
        inputs = [
            model.model_dump(mode="json"),
            [policies, self.seed, self.time_limit, self.operations.given()],
            [list(map(content_key, days)) for days in (batch.days, batch.lenders)],
            [start.columns for each in by_policy.values() for start in each],
        ]
        paths = [self.store.path(f"scores-{day.name}", inputs) for day in batch.days]
        kept = [self.store.read(path, list[Score]) for path in paths]
        yield from filter(None, kept)
        todo = [number for number, scores in enumerate(kept) if not scores]
        for number, scores in scored_days(trial, self.workers, todo) if todo else ():
            yield self.store.write(paths[number], list[Score], scores)

    def _policies(self, days: Sequence[Day], model: Model) -> list[str]:
        named = [Planner(name, model).named_for(days) for name in self.policies]
        usual = default_policies(days, model) if len(set(self.policies)) < 2 else []
        return list(dict.fromkeys([*named, *usual]))

    def check(self, periods: Sequence[Period]) -> None:
        """What planning would refuse only after a training."""
        for name in (name for name in self.policies if name not in POLICIES):
            raise InputError(f"unknown policy {name!r}{nearest(name, POLICIES)}")
        for day in (day for period in periods for day in period.days):
            if "search" in self.policies and not is_searched(day):
                raise InputError(f"{day.name}: {SEARCH_NEEDS}")
            if "planned" in self.policies:
                PreparedDay(day).operators("planned")
            if day.today is None and (day.rules.holds_today or "current" in self.policies):
                raise InputError(
                    f"{day.name}: has no current schedule, which no_worse and the policy 'current' "
                    "need. Import records that say which vehicle ran each task"
                )


def _copies(days: Sequence[Day]) -> list[Day]:
    """A day holds on to what was worked out for it, which must not pile up over a year."""
    return [replace(day) for day in days]
