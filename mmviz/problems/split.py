"""Split feasibility: find x in some sets, such that h(x) lies in some others."""

import copy
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_vector
from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.numerics.gram import Cholesky, Matrix, Woodbury, gram, is_wide
from mmviz.problems.families.distance import DistanceBound
from mmviz.problems.maps import LinearMap, SmoothMap, typical_slope
from mmviz.problems.sets import (
    SetLike,
    as_sets,
    as_weights,
    labels_of,
    require_same_labels,
    set_labels,
    squared_distance_to,
)

Sets: TypeAlias = SetLike | Iterable[SetLike]
MAX_HALVINGS = 60
MODERATE = 0.01, 1000  # slopes of h at which neither term of f is negligible


class SplitFeasibility(Problem):
    """The problem of minimizing [sum v dist(x, C)^2 + sum w dist(h(x), Q)^2] / 2.

    Let c and q be the projections of x on C and of h(x) on Q, and J the Jacobian of h.
    The update adds to x the d that solves (vI + wJ'J) d = v (c - x) + wJ' [q - h(x)].
    If h is not linear, d is halved until the surrogate falls.

    Parameters
    ----------
    h, domain_sets, range_sets, jacobian, domain_weights, range_weights
        As in `split_feasibility`.
    """

    def __init__(
        self,
        h: Any,
        domain_sets: Sets,
        range_sets: Sets,
        *,
        jacobian: Callable[[Array], Any] | None = None,
        domain_weights: ArrayLike | None = None,
        range_weights: ArrayLike | None = None,
    ) -> None:
        if callable(h) and not callable(jacobian):
            raise TypeError("h is a function, so jacobian must be one too: jacobian(x)")
        if not callable(h) and jacobian is not None:
            raise TypeError("h is a matrix, which is its own jacobian; leave that out")
        self.h = LinearMap(h) if jacobian is None else SmoothMap(h, jacobian)
        self.domain_sets = as_sets(domain_sets, "domain_sets")
        self.range_sets = as_sets(range_sets, "range_sets")
        if not self.range_sets:
            raise ValueError("range_sets is empty; without h, use averaged_projections")
        unweighted = domain_weights is None and range_weights is None
        if unweighted and self.domain_sets and isinstance(self.h, LinearMap):
            stretch = typical_slope(self.h.matrix)
            if not MODERATE[0] <= stretch <= MODERATE[1]:
                range_weights = stretch**-2
        self.v = as_weights(domain_weights, "domain_weights", len(self.domain_sets))
        self.w = as_weights(range_weights, "range_weights", len(self.range_sets))

    def objective(self, x: Array) -> float:
        """Evaluate the proximity f(x)."""
        hx = self.h(x)
        domain = zip(self.v, self.domain_sets, strict=True)
        image = zip(self.w, self.range_sets, strict=True)
        return (
            sum(v * squared_distance_to(C, x) for v, C in domain)
            + sum(w * squared_distance_to(Q, hx) for w, Q in image)
        ) / 2

    def surrogate(self, anchor: Array) -> "SplitBound":
        """Replace each set by its point nearest to the anchor, or to h there."""
        return SplitBound(self, anchor)

    def factor(self, J: Matrix) -> Cholesky | Woodbury:
        """Factor the matrix H = vI + wJ'J."""
        v, w = sum(self.v), sum(self.w)
        if is_wide(J):
            return Woodbury(J, v, w)  # the same H, by way of the smaller matrix JJ'
        H = w * gram(J)  # gram(J) is J'J, as a dense array
        H[np.diag_indices_from(H)] += v
        return Cholesky(H)

    @cached_property
    def constant_factor(self) -> Cholesky | Woodbury | None:
        """If h is linear, the matrix vI + wA'A, which is factored only once."""
        if isinstance(self.h, SmoothMap):
            return None
        return self.factor(self.h.matrix)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the factor out of a pickle. It is large, and can be computed again."""
        return {k: v for k, v in vars(self).items() if k != "constant_factor"}

    def with_sets(
        self, domain_sets: Sets | None = None, range_sets: Sets | None = None
    ) -> Self:
        """Return this problem with other sets, as many as before, and the same factor."""
        new = copy.copy(self)
        vars(new).update(vars(self))  # a copy, like a pickle, leaves out the factor
        for name, given in {
            "domain_sets": domain_sets,
            "range_sets": range_sets,
        }.items():
            old = getattr(self, name)
            sets = old if given is None else as_sets(given, name)
            if len(sets) != len(old):
                raise ValueError(
                    f"{name} has {len(sets)} sets, but the factor was made for {len(old)}"
                )
            setattr(new, name, sets)
        return new

    def as_start(self, start: ArrayLike) -> Array:
        """Accept a vector that fits h and the sets."""
        columns = self.h.matrix.shape[1] if isinstance(self.h, LinearMap) else None
        x = as_vector(start, "start", columns).copy()
        for each in self.domain_sets:
            each.require(x.size, "x")
        require_same_labels(
            {"the columns of h": self.h.columns, "start": labels_of(start)}
            | set_labels(self.domain_sets, "domain_sets")
        )
        require_same_labels(
            {"the rows of h": self.h.rows} | set_labels(self.range_sets, "range_sets")
        )
        with np.errstate(all="ignore"):
            y = as_vector(self.h(x), "h(start)")
        for each in self.range_sets:
            each.require(y.size, "h(x)")
        if (shape := self.h.jacobian(x).shape) != (y.size, x.size):
            raise ValueError(
                f"jacobian(x) has shape {shape}, but needs a row for each value of h "
                f"and a column for each unknown: {(y.size, x.size)}"
            )
        return x


class SplitBound(Surrogate):
    """Two distance bounds: one on x, and one on h(x)."""

    def __init__(self, problem: SplitFeasibility, anchor: Array) -> None:
        self.problem, self.h, self.anchor = problem, problem.h, anchor
        self.domain = DistanceBound(anchor, problem.domain_sets, problem.v)
        self.range = DistanceBound(self.h(anchor), problem.range_sets, problem.w)
        self.value = (self.domain.value + self.range.value) / 2

    def __call__(self, x: Array) -> float:
        """Evaluate g(x | anchor)."""
        return (self.domain(x) + self.range(self.h(x))) / 2

    def optimize(self) -> Array:
        """Take the Gauss-Newton step d, halved until g falls."""
        v, w = sum(self.problem.v), sum(self.problem.w)
        x, hx = self.anchor, self.range.anchor
        # The projections of x and h(x). With several sets, their weighted means.
        c = self.domain.optimize() if v > 0 else x
        q = self.range.optimize()
        J = self.h.jacobian(x)
        H = self.problem.constant_factor or self.problem.factor(J)
        d = H.solve(v * (c - x) + w * (J.T @ (q - hx)))
        if isinstance(self.h, LinearMap):
            return x + d  # g is quadratic, and this is its minimum
        for _ in range(MAX_HALVINGS):
            if self(x + d) < self.value:
                return x + d
            d = d / 2
        return x
