"""Name the likely mistake behind a pattern of failures."""

import math

import numpy as np

from mmviz.core.checking.claims import Inquiry
from mmviz.core.checking.domain import mix
from mmviz.core.checking.judge import Claim
from mmviz.core.checking.rest import no_better
from mmviz.core.checking.runs import Step


def diagnose(found: Inquiry) -> str:
    """Explain the first fault in the surrogate, and then the first in the update."""
    if _has_wrong_sense(found):
        return _of_sense(found)
    surrogate = _of_surrogate(found) if found.problem.has_surrogate else ""
    advice = [surrogate, _of_update(found, bool(surrogate))]
    if not any(advice) and found.objective_loss:
        return (
            "The update leaves the domain that was searched, for a place where the bound "
            "fails. Widen the domain to see it, or give the problem bounds."
        )
    return " ".join(filter(None, advice))


def _share_failing(found: Inquiry, claim: Claim, steps: list[Step]) -> float:
    """Return the share of the steps that fail a claim, among those that change anything."""
    trials = filter(None, (found.judge.attempt(claim, *step) for step in steps))
    failed = [
        t.margin < 0
        for t in trials
        if abs(t.left - t.right)
        > max(1e-10 * abs(t.left), found.judge.negligible(t.anchor))
    ]
    return float(np.mean(failed)) if failed else 0.0


def _has_wrong_sense(found: Inquiry) -> bool:
    """Say whether the algorithm looks right for the opposite job."""
    if found.numerical or not found.objective_loss:
        return False
    if _share_failing(found, found.objective_gain, found.landed + found.late_steps) < 1:
        return False
    return not found.problem.has_surrogate or (
        not found.mismatch and found.holds(found.shifted_reverse_bound)
    )


def _of_sense(found: Inquiry) -> str:
    maximize = found.problem.maximize
    moves, side, job = (
        ("lowers", "above", "minimize") if maximize else ("raises", "below", "maximize")
    )
    evidence = f"Every step {moves} the objective"
    if found.problem.has_surrogate:
        constant = ", apart from a missing constant" if found.apart else ""
        evidence += f", and the surrogate lies {side} it{constant}"
    return (
        f"{evidence}. If you meant to {job}, pass maximize={not maximize}. If not, a sign "
        "is flipped."
    )


def _of_surrogate(found: Inquiry) -> str:
    failure = found.apart or found.crossing or found.mismatch
    if failure is None:
        if found.misreported:
            return (
                "The surrogate's value attribute must be the objective at its anchor."
            )
        return ""
    if math.isnan(failure.right):
        return (
            "The objective is NaN in part of this domain. Narrow the domain, or give the "
            "problem bounds."
        )
    if math.isnan(failure.left):
        return (
            "The surrogate is NaN there. Look for 0 / 0, or the logarithm or root of a "
            "negative number."
        )
    if found.apart and math.isinf(failure.left):
        return "The surrogate is infinite at its anchor. Look for a division by zero."
    return _of_contact(found) if found.apart else _of_crossing(found)


def _of_contact(found: Inquiry) -> str:
    trials = [found.judge.trial(found.bound, a, a) for a in found.starts[:20]]
    if all(math.isclose(t.left, -t.right, rel_tol=1e-6) for t in trials):
        return "The sign of the surrogate is flipped: at the anchor it equals -f."
    if not found.mismatch and found.holds(found.shifted_bound):
        return (
            "A constant is missing or wrong: with f(anchor) - g(anchor) added, the "
            "surrogate touches and bounds. The iterates would be the same. If you left "
            "the constants out on purpose, pass add_constant=True to custom."
        )
    if not found.mismatch and found.holds(found.shifted_reverse_bound):
        return f"A constant is missing, and there is a second fault. {_of_side(found)}"
    return "The surrogate does not touch, and no constant would mend it. " + _of_shape(
        found
    )


def _of_crossing(found: Inquiry) -> str:
    if found.mismatch or not found.holds(found.reverse_bound):
        return _of_shape(found)
    return _of_side(found)


def _of_side(found: Inquiry) -> str:
    side, other = (
        ("above", "minimize") if found.problem.maximize else ("below", "maximize")
    )
    return (
        f"The surrogate lies {side} the objective everywhere tried, so it is a bound for "
        f"the opposite job. Either a sign is flipped, or you meant to {other}: pass "
        f"maximize={not found.problem.maximize}."
    )


def _of_shape(found: Inquiry) -> str:
    if not found.mismatch:
        side = "below" if found.problem.maximize else "above"
        return (
            f"The surrogate does not bend enough to stay {side} the objective. Look for a "
            "curvature that is too small, or an inequality used where it does not hold."
        )
    ratios = [s.g / s.f for s in found.slopes if s.mismatch and s.f]
    ratio = float(np.median(ratios)) if len(ratios) > 2 else math.nan
    steady = sum(math.isclose(r, ratio, rel_tol=0.003) for r in ratios) > 0.7 * len(
        ratios
    )
    if steady and math.isclose(ratio, -1, rel_tol=0.003):
        return "A sign is flipped: the surrogate's slope is the negative of the objective's."
    if steady and abs(ratio - 1) > 0.01:
        return f"A factor is wrong: the surrogate's slope is {ratio:.3g} times the objective's."
    return (
        "The surrogate cuts through the objective at the anchor. Differentiate both there, "
        "and look for a lost term or a flipped sign."
    )


def _of_update(found: Inquiry, false_surrogate: bool) -> str:
    if found.stray:
        if np.isfinite(found.stray.point).all():
            return "The update must stay within the domain."
        return (
            "Look for a division by zero in the update, or a surrogate with no optimum."
        )
    if found.idle:
        return "The update returns its anchor, so a run would go nowhere."
    loss = found.surrogate_loss
    name = "surrogate" if found.problem.has_surrogate else "objective"
    if loss and not math.isfinite(loss.margin):
        return f"The update goes where the {name} has no finite value."
    if not (loss or found.false_rest):
        return ""
    if false_surrogate and not found.objective_loss:
        return "The update itself never worsened the objective."
    if found.false_rest:
        return _of_rest(found, name, false_surrogate)
    if found.normalizes:
        return (
            "The objective never worsened. The update may include a rescaling or a "
            "shift, which can worsen the surrogate but leaves the objective unchanged. That "
            "does no harm."
        )
    if found.symmetry:
        return (
            "The update is off by a constant factor or shift. The objective ignores that, "
            "so it never worsened, but the iterates drift and never converge."
        )
    if not found.objective_loss:
        return (
            "The update worsens the surrogate, but the objective never worsened. It may "
            "include a rescaling, or another move that this surrogate does not account "
            "for. If so, check it without that move. If not, derive it again."
        )
    steps = found.landed + found.late_steps
    wrong_way = _share_failing(
        found, found.surrogate_gain, [(a, mix(a, x, 1e-3)) for a, x in steps]
    )
    if wrong_way == 1 and _reverse_helps(found):
        return "The update sets off the wrong way: its sign is probably flipped."
    if wrong_way == 0:
        return (
            "The update sets off the right way, but overshoots. Look for a step that is "
            "too long, or a missing division."
        )
    return (
        f"The update does not optimize this {name}. Derive it again, and look for a "
        "missing division, a wrong factor or a lost term."
    )


def _reverse_helps(found: Inquiry) -> bool:
    """Say whether the steps would improve g if each went the opposite way.

    An update with a wrong factor can also set off the wrong way from every sample. But
    then its reversed step overshoots, or leaves the domain.
    """
    back = [(a, 2 * a - x) for a, x in found.landed]
    trials = [found.judge.attempt(found.surrogate_gain, *step) for step in back]
    return sum(bool(t and t.margin >= 0) for t in trials) > 0.9 * len(trials)


def _of_rest(found: Inquiry, name: str, false_surrogate: bool) -> str:
    if false_surrogate:
        return "The update does not optimize this surrogate either."
    assert found.false_rest is not None
    anchor, point = found.false_rest[:2]
    frozen = np.all([a == x for a, x in found.landed], axis=0)
    move = np.abs(point - anchor) / found.domain.unit
    # Coordinates that never move are the cause if they alone give much of the gain.
    alone = found.judge.attempt(no_better, anchor, np.where(frozen, point, anchor))
    if alone and alone.margin < found.false_rest.margin / 10:
        label = found.domain.labels[np.argmax(frozen * move)]
        return f"The update never changes {label}, so a run stops short of the answer."
    return (
        f"The update comes to rest where the {name} can still be improved, so a run "
        "converges to a wrong answer. Look for a missing division, a wrong factor or a lost "
        "term. If the update keeps x in a set, give that set as bounds or contains."
    )
