"""Error terms, certificates and bounds in an analyst's words."""

from typing import TYPE_CHECKING

from stovsp.report.words import Table, counted

if TYPE_CHECKING:
    from stovsp.learning.bound_report import BoundReport, Certificate
    from stovsp.learning.safety import Guarantee
    from stovsp.learning.terms import ErrorTerms
    from stovsp.policy.model import Dispatchers, Verdict


def terms_table(terms: "ErrorTerms") -> Table:
    rows = [
        [name, f"{term.mean:+.3f}", term.interval("+.3f"), f"{net.mean:+.3f}", net.interval("+.3f")]
        for (name, term), net in zip(terms.terms.items(), terms.net.values(), strict=True)
    ]
    total = [f"{terms.total.mean:+.3f}", terms.total.interval("+.3f")]
    header = ["term", "cost per task", "95% interval", "net of each day's bound", "95% interval"]
    return header, [*rows, ["gap to the lower bound", *total, *total]]


def gap_in_words(report: "BoundReport") -> str:
    share = report.measured.total.mean / (report.measured.cost or 1)
    return (
        f"On {counted(report.test_days, 'fresh day')}, no schedule can be more than {share:.2%} "
        "cheaper than the model's."
    )


def split_in_words(report: "BoundReport") -> str:
    return (
        f"Scored on {report.scored_on}, the model costs {report.measured.cost:,.3f} a task, which "
        f"is at most {report.measured.total.mean:,.3f} above the best possible. That gap splits as "
        f"follows, with {counted(report.train_days, 'training day')}."
    )


def _level(confidence: float, test: str) -> str:
    return (
        f"With {100 * confidence:.4g}% confidence ({test}{', approximate' * (test == 'student')})"
    )


def certificate_in_words(claim: "Certificate") -> str:
    lead, clipped = _level(claim.confidence, claim.test), claim.test != "student"
    if claim.claim == "cost":
        text = f"{lead}, mean cost per task is at most {claim.bound:,.3f} (seen: {claim.mean:,.3f}"
        return text + f"; days capped at {claim.high:,.1f}" * clipped + ")."
    rival = claim.claim.removeprefix("cost less that of ")
    text = f"the mean saving over {rival} is at least {-claim.bound:,.3f} a task"
    if claim.bound >= 0:
        text = (
            f"no saving over {rival} is certified: it may cost up to {claim.bound:,.3f} a task more"
        )
    cap = f"; days capped at ±{claim.high:,.2f}" * clipped
    return f"{lead}, {text} (saving seen: {-claim.mean:,.3f}{cap})."


def verdict_in_words(
    verdict: "Verdict | None", days: int, holds_today: bool, in_parts: bool = False
) -> str:
    """The one sentence with which training on so many `days` ends."""
    if holds_today:
        return (
            "Under no_worse a plan uses only the model's delays, so its weights neither beat nor "
            "lose to a baseline there."
        )
    if verdict is None:
        return "No brief search found a plan, so the model is not shown to beat any baseline."
    where = (
        f"On {counted(verdict.days, 'validation part')} of its days"
        if in_parts
        else _validated(verdict, days)
    )
    return _against_baseline(verdict, f"{where} the model", "the best baseline", "the cost")


def dispatchers_in_words(dispatchers: "Dispatchers") -> str:
    text = (
        f"The dispatchers forecast and scenarios were tuned on {counted(dispatchers.days, 'day')}."
    )
    if dispatchers.verdict is None:
        return text
    where = f"{_validated(dispatchers.verdict, dispatchers.days)} the learned dispatcher"
    theirs, of = "the better of them", "knock-on and changes"
    return f"{text} {_against_baseline(dispatchers.verdict, where, theirs, of)}"


def _validated(verdict: "Verdict", days: int) -> str:
    if verdict.days >= days:
        return f"On validation scenarios of its {counted(days, 'training day')}"
    return f"On its {counted(verdict.days, 'validation day')}"


def _against_baseline(verdict: "Verdict", where: str, theirs: str, of: str) -> str:
    saving, rival = verdict.saving, f"{theirs}, {verdict.baseline},"
    if abs(saving.mean) < 1e-9:
        return f"{where} did not beat {rival} but cost the same."
    share = saving.scaled(
        100 / ((verdict.cost + saving.mean) or 1) * (1 if saving.mean > 0 else -1)
    )
    doubt = "with no interval" if share.low is None else f"95% interval {share.interval()}%"
    doubt += ", so it may be chance" * (not share.sign)
    if saving.mean > 0:
        return f"{where} beat {rival} by {share.mean:.2g}% of {of} ({doubt})."
    return f"{where} did not beat {rival} and cost {share.mean:.2g}% more ({doubt})."


def guarantee_in_words(guarantee: "Guarantee") -> str:
    limit = guarantee.limit
    text = (
        f"{_level(guarantee.confidence, guarantee.test)}, {limit.text} holds on average over days "
        f"like the {guarantee.days} safety days. They met it by {-guarantee.mean:.4g}, and the "
        f"bound by {-guarantee.bound:.4g}."
    )
    capped = limit.clipped and guarantee.test != "student"
    return text + f" A day counts as missing it by {limit.high:.4g} at most." * capped


def theory_table(report: "BoundReport") -> Table:
    theory, ksos = report.theory, report.theory.ksos

    def number(value: float | None) -> str:
        return (
            f"{value:.4g}"
            if value is not None
            else "infinite"
            if theory.radius_days
            else "not computed"
        )

    where = (
        f"on {counted(theory.radius_days, 'test day')}"
        if theory.radius_days
        else "the days are too large, so V is taken as 1"
    )
    rows = [
        ["cap on cost per task (osc)", number(theory.cap), "fixed on the training days"],
        ["cone radius, median", number(theory.median_radius), where],
        ["share of tied days", number(theory.tied_share), ""],
        [f"V(λ) at λ = {report.lam:g}", number(theory.flip), "vacuous" * (theory.flip > 0.99)],
        [
            "uniform weak moment, τ = 1/2",
            number(theory.weak_moment),
            f"at ε₀ = {report.base_lam:g}",
        ],
        ["perturbation bias, at most", number(theory.bias_bound), "osc · V(λ)"],
    ]
    for name, each in theory.uniform.items():
        note = f"vacuous; needs {each.days_needed:,.4g} days" if each.ratio > 1 else "informative"
        note += "; a reference, never a guarantee" * (name == "published")
        rows.append([f"uniform bound Δ/osc, {name}", number(each.ratio), note])
    if not theory.uniform:
        rows.append(["uniform bounds", "infinite", "they need λ > 0"])
    detail = f"γ = {ksos.gamma:g}, Tr B = {ksos.trace:.3g}" + ", not converged" * (
        not ksos.converged
    )
    rows.append(
        ["kSoS candidate less ĉ", number(ksos.candidate - ksos.floor), f"a diagnostic; {detail}"]
    )
    if theory.total_estimate is not None:
        note = "an estimate" + "; vacuous, as it exceeds osc" * (theory.total_estimate > theory.cap)
        rows.append(["total by the main theorem", number(theory.total_estimate), note])
    rows.append(
        ["misspecification, at most", number(report.measured.total.mean), "the measured gap"]
    )
    return ["quantity", "value", "note"], rows
