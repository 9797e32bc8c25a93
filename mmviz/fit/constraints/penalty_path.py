"""Follow the minimizers of the penalized problems, and find where they are heading."""

import math
from contextlib import suppress

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, SLACK, noise, norm
from mmviz.fit.constraints.douglas_rachford import MAX_SIZE, DouglasRachford
from mmviz.fit.constraints.probe import NOISE, Probe
from mmviz.problems.proximal_distance import ProximalDistance

GROWTH = 4.0  # of rho, from one stage to the next
SAFETY = 1000  # a stage beats tol by this much, since extrapolation magnifies its error


class Stage(ProximalDistance):
    """The problem for one rho, with a scale for its tolerance. It counts its updates."""

    def __init__(
        self, problem: ProximalDistance, rho: float, scale: float | None = None
    ) -> None:
        super().__init__(problem._f, problem._prox, problem.constraint, rho)
        self.scale, self.updates = scale, 0

    def prox(self, y: Array, t: float) -> Array:
        """Count one more proximal step."""
        self.updates += 1
        return super().prox(y, t)


class PenaltyPath:
    """Build the stages of one run, and estimate its limit from their minimizers.

    The minimizer at rho is x + a/rho + b/rho^2 + ..., where x is the constrained one.
    Richardson's extrapolation cancels a, b, ... in turn. That series holds only when rho
    is above the largest curvature of f, and MM is fast only when rho is not far above
    the least. So Newton's method also tries to finish from each estimate.

    Attributes
    ----------
    estimates : list of ndarray
        The start and each stage's estimate, projected on the set.
    settled : bool
        Whether the last estimate is the answer.
    slow : bool
        Whether the last stage took all the steps that one stage may take.
    """

    def __init__(
        self, problem: ProximalDistance, probe: Probe, tol: float, stage_steps: int
    ) -> None:
        self.problem, self.probe, self.project = problem, probe, probe.project
        self.tol, self.stage_steps = tol, stage_steps
        self.current = Stage(problem, problem.rho)
        self.orders: list[Array] = []  # the last row of Richardson's table
        self.estimates = [self.project(probe.start)]
        self.origins = self.estimates[:]  # the start and the first minimizer
        self.lower_bound = math.nan  # on the constrained minimum, from the first stage
        self.scale = 0.0  # a length that counts as large for x
        self.allowed = 0.0  # the error in x that tol and rounding allow
        self.credit = 0  # the calls of prox that Newton's method may make
        self.settled = self.slow = False

    def stage(self, rho: float) -> Stage:
        """Return the problem for the next rho."""
        # Steps shrink like 1 / rho, so the tolerance must shrink with them.
        scale = self.scale * self.problem.rho / (SAFETY * rho)
        self.current = Stage(self.problem, rho, scale or None)
        return self.current

    def add(self, minimizer: Array) -> bool:
        """Record the minimizer of the current stage, and say whether to stop."""
        rho, before = self.current.rho, self.estimates[-1]
        limit, gradient = self._extrapolate(minimizer)
        x = self.project(limit)
        self.estimates.append(x)
        self.origins = (self.origins + [minimizer])[:2]
        size, travelled = norm(x), max(norm(x - origin) for origin in self.origins)
        # |x| is too large if the data have an offset, and |x - start| if the start is far.
        self.scale = min(travelled, size or math.inf)
        self.allowed = self.tol * self.scale + NOISE * max(size, travelled)
        self.credit += 2 * self.current.updates
        self.slow = self.current.updates >= self.stage_steps
        if len(self.orders) == 1:
            self.lower_bound = self.current.objective(minimizer)
            if not self.slow:
                return False

        # A step is the error times about h / rho, where h is the least curvature of f.
        # So this error is lost in rounding, and later stages only seem to agree.
        unseen = EPS * size * rho / (10 * (self.probe.rho or self.problem.rho))
        stuck = self.slow or unseen > 10 * self.allowed
        self.settled = (
            not stuck
            and norm(limit - before) <= self.allowed
            and self._is_stationary(limit, gradient, self.tol)
        )
        if not self.settled and x.size <= MAX_SIZE and (stuck or self.credit >= x.size):
            self._try_newton(x - gradient / rho)
        return self.settled or stuck

    def _extrapolate(self, minimizer: Array) -> Array:
        """Estimate the limit of the minimizers, and of the gradient of f at them."""
        gradient = self.current.rho * (self.project(minimizer) - minimizer)
        orders = [np.array([minimizer, gradient])]
        for m, old in enumerate(self.orders[:3], 1):
            orders.append(orders[-1] + (orders[-1] - old) / (GROWTH**m - 1))
        self.orders = orders
        return orders[-1]

    def _is_stationary(self, x: Array, gradient: Array, tol: float) -> bool:
        """Say whether f has this gradient at x, so that prox undoes a step along it.

        Estimates can agree without that, where the path runs straight before it turns.
        """
        f, rho = self.problem.f, self.current.rho
        w = self.problem.prox(x + gradient / rho, 1 / rho)
        if not norm(w - x) <= self.allowed:
            return False
        # Where f curves sharply, a short distance can still change it greatly. So f at
        # the answer must also lie on its tangent at w, to within tol times the amount
        # by which the constraint raises the minimum.
        x = self.probe.onto_domain(self.project(x), rho)
        height, gradient = f(x), gradient + rho * (x - w)
        excess = abs(height - f(w) - float(np.vdot(gradient, x - w)))
        allowed = tol * abs(height - self.lower_bound) + SLACK * abs(height)
        allowed += NOISE * float(np.vdot(abs(gradient), abs(x)))
        return math.isfinite(excess) and (
            excess <= allowed or excess <= allowed + 4 * noise(f, x)
        )

    @np.errstate(all="ignore")
    def _try_newton(self, z: Array) -> None:
        """Settle on a solution of the optimality conditions, if a good one is found."""
        rho, old = self.current.rho, z
        equation = DouglasRachford(self.current)
        with suppress(Exception):  # z is a guess, and a user's function may fail there
            for new in equation.newton(z, self.scale or 1.0):
                x = self.project(new)
                if norm(x - self.project(old)) <= self.allowed and self._is_stationary(
                    x, rho * (x - new), self.tol**2
                ):
                    self.settled = not equation.at_saddle() and self._improves(x)
                    self.estimates += [x] if self.settled else []
                    break
                old = new
        self.credit -= equation.calls

    def _improves(self, x: Array) -> bool:
        """Say whether x is as good as the last estimate. Another local minimum may not be."""
        f, rival = self.problem.f, self.estimates[-1]
        return (
            f(x) <= f(rival) + self.tol * abs(f(rival) - self.lower_bound)
            or norm(x - rival) <= self.allowed
            or not self.probe.in_domain(rival, self.current.rho)
            or f(self.probe.onto_domain(x, self.current.rho)) <= f(rival)
        )
