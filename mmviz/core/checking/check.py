"""Check a surrogate, and put the findings into words."""

import numpy as np

from mmviz.core.checking.claims import Inquiry
from mmviz.core.checking.diagnosis import diagnose
from mmviz.core.checking.judge import Trial
from mmviz.core.checking.region import Region, as_domain
from mmviz.core.checking.report import NO_SURROGATE, Counterexample, Report, Verdict
from mmviz.core.checking.words import write, write_pair
from mmviz.core.describe import digits_apart, spell
from mmviz.core.layout import Parts, Point
from mmviz.core.problem import Problem, flatten


@np.errstate(all="ignore")  # the report tells of NaN, and where it arose
def check(
    problem: Problem,
    domain: Region | None = None,
    seed: int | None = 0,
    *,
    start: Point = None,
) -> Report:
    """Search for a counterexample to each claim that an MM algorithm rests on.

    It tries hundreds of anchors, with points near and far, along each coordinate and along
    the direction in which the bound is tightest. Then it follows the best leads to the worst
    violation. A difference counts only if it exceeds the rounding error measured there.

    It also runs the algorithm, even out of the domain, and looks around the points where
    the runs come to rest. Many a wrong update shows only there.

    Parameters
    ----------
    problem : Problem
        What to check, in up to 2,000 variables. `custom` makes one from functions. If it
        has no surrogate, only the update is checked.
    domain : box or callable, optional
        Where to look. A box is a pair (low, high) of finite ends, which give x its shape:
        two numbers for one variable, ``(-np.ones(3), 1)`` for three. It may also be a list
        with one range (low, high) for each variable, or a dict with a box for each named
        part. It is cut down to the `bounds` given to `custom`, which are the default if
        they are finite.

        Or pass a function that draws one point from a ``numpy.random.Generator``, such as
        ``lambda rng: rng.dirichlet([1, 1, 1])``. Weighted averages of its points are tried
        too, so the set must be convex, unless ``problem.contains`` rejects what lies
        outside it.
    seed : int or None
        The same seed gives the same report.
    start : array_like or dict, optional
        A start whose run is checked as well, such as one from which `solve` failed. It
        gives x its form, so the ends of a box may then be single numbers. For a complex
        x, they limit both the real and the imaginary parts.

    Returns
    -------
    Report
        A failure comes with a counterexample. A pass is evidence, not proof.

    Examples
    --------
    >>> from mmviz import Cosine
    >>> check(Cosine(curvature=1), (0, 6)).ok, check(Cosine(curvature=0.99), (0, 6)).ok
    (True, False)
    """
    if not isinstance(problem, Problem):
        raise TypeError(
            "problem must be a Problem; mmviz.custom makes one from functions"
        )
    x = None if start is None else np.ravel(flatten(problem, start)[1])
    where = as_domain(problem, domain, start, np.random.default_rng(seed))
    found = Inquiry(where, x)
    try:
        where.problem.as_start(
            where.shaped(where.samples[0])
        )  # it may refuse the shape
        verdicts = (
            _touches(found),
            _bounds(found),
            _slopes(found),
            _update(found),
            _objective(found),
            _fixed_points(found),
        )
        return Report(*verdicts, diagnose(found), found.judge.count, where)
    except Exception as error:
        error.add_note(_whereabouts(found))
        raise


def _whereabouts(found: Inquiry) -> str:
    """Say where an error arose, with the digits that are needed to repeat it."""
    domain = found.domain
    anchor, point = (spell(domain.given(x)) for x in found.judge.latest)
    place = f"x = {point}" if anchor == point else f"anchor {anchor} and x = {point}"
    if isinstance(domain.problem.layout, Parts) or found.start is not None:
        return f"check was trying {place}."
    return f"check was trying {place}. The domain gives x the shape {domain.shape}."


def _touches(found: Inquiry) -> Verdict:
    claim = "the surrogate touches the objective"
    if not found.problem.has_surrogate:
        return Verdict(claim, NO_SURROGATE)
    trial = found.apart or found.misreported
    if trial is None:
        return Verdict(claim)
    side = "g" if found.apart else "g.value"
    detail = f"At anchor {write(found.domain, trial.anchor)}, {_compare(side, trial)}."
    return Verdict(claim, detail, _example(found, trial))


def _bounds(found: Inquiry) -> Verdict:
    claim = f"it stays {'below' if found.problem.maximize else 'above'} the objective"
    if not found.problem.has_surrogate:
        return Verdict(claim, NO_SURROGATE)
    trial = found.crossing
    if trial is None:
        return Verdict(claim)
    anchor, point, remark = write_pair(found.domain, trial.anchor, trial.point)
    detail = f"With anchor {anchor}, at x = {point}, {_compare('g', trial)}.{remark}"
    return Verdict(claim, detail, _example(found, trial))


def _slopes(found: Inquiry) -> Verdict:
    claim = "their slopes agree at the anchor, where smooth"
    if not found.problem.has_surrogate:
        return Verdict(claim, NO_SURROGATE)
    trial = found.mismatch
    if trial is None:
        return Verdict(claim, "" if found.slopes else "No slope could be measured.")
    f, g, _ = next(
        s for s in found.slopes if s.mismatch and s.mismatch.anchor is trial.anchor
    )
    line = "along one line, " if found.domain.size > 1 else ""
    digits = digits_apart(f, g, 6)
    detail = (
        f"At anchor {write(found.domain, trial.anchor)}, {line}g has slope "
        f"{g:.{digits}g} and f has {f:.{digits}g}."
    )
    return Verdict(claim, detail, _example(found, trial))


def _update(found: Inquiry) -> Verdict:
    claim = "the update improves the surrogate"
    if not found.problem.has_surrogate:
        return Verdict(claim, NO_SURROGATE)
    if found.stray:
        return _stray(claim, found, found.stray)
    if found.idle:
        return _stays(claim, found, found.idle)
    if found.normalizes:
        return Verdict(
            claim, "It does so only up to a rescaling that leaves f unchanged."
        )
    return _loss(claim, "g", found, found.surrogate_loss)


def _objective(found: Inquiry) -> Verdict:
    claim = "the update improves the objective"
    if found.stray and not found.problem.has_surrogate:
        return _stray(claim, found, found.stray)
    if not found.landed:
        return Verdict(claim, "No update gave a point to try.")
    return _loss(claim, "f", found, found.objective_loss)


def _fixed_points(found: Inquiry) -> Verdict:
    name = "surrogate" if found.problem.has_surrogate else "objective"
    claim = f"where the update comes to rest, the {name} cannot be improved"
    if trial := found.idle or found.false_rest:
        return _stays(claim, found, trial)
    if found.numerical:
        return Verdict(claim, "The problem has no update of its own.")
    rests = [end for end in found.ends if end.run.at_rest]
    if not rests:
        return Verdict(claim, "No run came to rest.")
    if all(end.beyond and not end.better for end in rests):
        return Verdict(
            claim,
            f"It rests at {write(found.domain, rests[0].end)}, and the {name} is better "
            "only beyond the domain searched. That is right if a constraint stops the "
            "update there. If none does, widen the domain.",
        )
    return Verdict(claim)


def _stray(claim: str, found: Inquiry, trial: Trial) -> Verdict:
    anchor, point, remark = write_pair(found.domain, trial.anchor, trial.point)
    fault = "leaves the domain" if np.isfinite(trial.point).all() else "is not finite"
    detail = f"The step from {anchor} to {point} {fault}.{remark}"
    return Verdict(claim, detail, _example(found, trial))


def _stays(claim: str, found: Inquiry, trial: Trial) -> Verdict:
    anchor, point, remark = write_pair(found.domain, trial.anchor, trial.point)
    example, name = _example(found, trial), "g" if found.problem.has_surrogate else "f"
    detail = (
        f"It stays at {anchor}, though moving to {point} would change {name} by "
        f"{example.gap:+.3g}.{remark}"
    )
    return Verdict(claim, detail, example)


def _loss(claim: str, name: str, found: Inquiry, trial: Trial | None) -> Verdict:
    if trial is None:
        return Verdict(claim)
    example = _example(found, trial)._replace(gap=trial.right - trial.left)
    anchor, point, remark = write_pair(found.domain, trial.anchor, trial.point)
    detail = f"The step from {anchor} to {point} changes {name} by {example.gap:+.3g}."
    return Verdict(claim, detail + remark, example)


def _example(found: Inquiry, trial: Trial) -> Counterexample:
    given = found.domain.given
    return Counterexample(
        given(trial.anchor), given(trial.point), trial.left - trial.right
    )


def _compare(name: str, trial: Trial) -> str:
    """Write g and f with enough digits to tell them apart."""
    g, f = trial.left, trial.right
    digits = digits_apart(g, f, 5)
    return f"{name} = {g:.{digits}g} but f = {f:.{digits}g} (gap {g - f:+.3g})"
