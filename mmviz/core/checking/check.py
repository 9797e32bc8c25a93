"""Check a surrogate, and put the findings into words."""

import numpy as np

from mmviz.core.checking.claims import Inquiry
from mmviz.core.checking.diagnosis import diagnose
from mmviz.core.checking.domain import Region, as_domain
from mmviz.core.checking.judge import Trial
from mmviz.core.checking.report import Counterexample, Report, Verdict
from mmviz.core.describe import brief
from mmviz.core.problem import Array, Problem


@np.errstate(all="ignore")  # the report tells of NaN, and where it arose
def check(
    problem: Problem, domain: Region | None = None, seed: int | None = 0
) -> Report:
    """Search for a counterexample to each claim that an MM algorithm rests on.

    It tries hundreds of anchors, with points near and far, along each coordinate and along
    the direction in which the bound is tightest. Then it follows the best leads to the worst
    violation. A difference counts only if it exceeds the rounding error measured there.

    Parameters
    ----------
    problem : Problem
        What to check, in up to 2,000 variables. `custom` makes one from functions.
    domain : (low, high) or callable, optional
        Where to look. The ends of a box are finite, and give x its shape: two numbers for
        one variable, ``(-np.ones(3), 1)`` for three. Or pass a function that draws one point
        from a ``numpy.random.Generator``, such as ``lambda rng: rng.dirichlet([1, 1, 1])``.
        Weighted averages of its points are tried too, so the set must be convex, unless
        ``problem.contains`` rejects what lies outside it. A box is cut down to the `bounds`
        given to `custom`, which are the default if they are finite.
    seed : int or None
        The same seed gives the same report.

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
    where = as_domain(problem, domain, np.random.default_rng(seed))
    found = Inquiry(problem, where)
    try:
        problem.as_start(where.shaped(where.samples[0]))  # it may refuse the shape
        verdicts = _touches(found), _bounds(found), _slopes(found), _update(found)
        return Report(
            *verdicts, _objective(found), diagnose(found), found.judge.count, where
        )
    except Exception as error:
        anchor, point = (_write(where.shaped(x)) for x in found.judge.latest)
        error.add_note(
            f"check was trying anchor {anchor} and x = {point}. "
            f"The domain gives x the shape {where.shape}."
        )
        raise


def _touches(found: Inquiry) -> Verdict:
    claim = "the surrogate touches the objective"
    trial = found.apart or found.misreported
    if trial is None:
        return Verdict(claim)
    example = _example(found, trial)
    side = "g" if found.apart else "g.value"
    detail = f"At anchor {_write(example.anchor)}, {_compare(side, trial)}."
    return Verdict(claim, detail, example)


def _bounds(found: Inquiry) -> Verdict:
    claim = f"it stays {'below' if found.problem.maximize else 'above'} the objective"
    trial = found.crossing
    if trial is None:
        return Verdict(claim)
    example = _example(found, trial)
    detail = (
        f"With anchor {_write(example.anchor)}, at x = {_write(example.point)}, "
        f"{_compare('g', trial)}."
    )
    move = np.abs(trial.point - trial.anchor)
    if move.size > 1 and 2 * move.max() > 1.9 * move.sum():
        index = ", ".join(map(str, np.unravel_index(move.argmax(), found.domain.shape)))
        detail += f" The move is along x[{index}]."
    return Verdict(claim, detail, example)


def _slopes(found: Inquiry) -> Verdict:
    claim = "their slopes agree at the anchor, where smooth"
    trial = found.mismatch
    if trial is None:
        return Verdict(claim, "" if found.slopes else "No slope could be measured.")
    example = _example(found, trial)
    f, g, _ = next(
        s for s in found.slopes if s.mismatch and s.mismatch.anchor is trial.anchor
    )
    line = "along one line, " if found.domain.size > 1 else ""
    detail = f"At anchor {_write(example.anchor)}, {line}g has slope {g:.6g} and f has {f:.6g}."
    return Verdict(claim, detail, example)


def _update(found: Inquiry) -> Verdict:
    claim = "the update improves the surrogate"
    if found.stray:
        example = _example(found, found.stray)
        fault = (
            "outside the domain" if np.isfinite(example.point).all() else "not finite"
        )
        return Verdict(claim, f"{_step(example)} is {fault}.", example)
    if found.idle:
        example = _example(found, found.idle)
        detail = (
            f"It stays at {_write(example.anchor)}, though moving to "
            f"{_write(example.point)} would change g by {example.gap:+.3g}."
        )
        return Verdict(claim, detail, example)
    return _loss(claim, "g", found, found.surrogate_loss)


def _objective(found: Inquiry) -> Verdict:
    claim = "the update improves the objective"
    if not found.landed:
        return Verdict(claim, "No update gave a point to try.")
    return _loss(claim, "f", found, found.objective_loss)


def _loss(claim: str, name: str, found: Inquiry, trial: Trial | None) -> Verdict:
    if trial is None:
        return Verdict(claim)
    example = _example(found, trial)._replace(gap=trial.right - trial.left)
    return Verdict(
        claim, f"{_step(example)} changes {name} by {example.gap:+.3g}.", example
    )


def _example(found: Inquiry, trial: Trial) -> Counterexample:
    shaped = found.domain.shaped
    return Counterexample(
        shaped(trial.anchor), shaped(trial.point), trial.left - trial.right
    )


def _step(example: Counterexample) -> str:
    return f"The step from {_write(example.anchor)} to {_write(example.point)}"


def _compare(name: str, trial: Trial) -> str:
    """Write g and f with enough digits to tell them apart."""
    g, f = trial.left, trial.right
    digits = next((d for d in range(5, 17) if f"{g:.{d - 1}g}" != f"{f:.{d - 1}g}"), 17)
    return f"{name} = {g:.{digits}g} but f = {f:.{digits}g} (gap {g - f:+.3g})"


def _write(x: Array) -> str:
    """Write a point exactly if it is short, and otherwise to six digits."""
    short = all(float(f"{v:.13g}") == v for v in np.ravel(x)[:5])
    return brief(x, 13 if short else 6)
