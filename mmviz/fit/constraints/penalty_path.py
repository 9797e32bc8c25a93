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
    the least. So each estimate is also a start for solving the optimality conditions.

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
        self.least_rho = probe.rho or problem.rho  # a tenth of the least curvature of f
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
        self.allowed = self.tol * self.scale + 32 * EPS * size + NOISE * travelled
        self.credit += 2 * self.current.updates
        self.slow = self.current.updates >= self.stage_steps
        if len(self.orders) == 1:
            self.lower_bound = self.current.objective(minimizer)
            if not self.slow and norm(limit - x) > self.allowed / SAFETY:
                return False  # the constraint binds, so one stage says too little
            before = x

        # A step is the error times about h / rho, where h is the least curvature of f.
        # So this error is lost in rounding, and later stages only seem to agree.
        unseen = EPS * size * rho / (10 * self.least_rho)
        if unseen > 10 * self.allowed:
            return True
        self.settled = (
            not self.slow
            and norm(limit - before) <= self.allowed
            and self._is_stationary(limit, gradient, self.tol)
        )
        if not self.settled:
            # A Jacobian takes n calls of prox, and its inverse takes time like n^3.
            last_chance = self.slow or unseen > self.allowed
            affordable = last_chance or self.credit >= x.size * (1 + x.size / 50)
            self._finish(x - gradient / rho, newton=affordable and x.size <= MAX_SIZE)
        return self.settled or self.slow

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
        # Where f curves little, this step is much shorter than the error in x.
        allowed = self.allowed * min(1, 10 * self.least_rho / rho) + 8 * EPS * norm(x)
        if not norm(w - x) <= allowed:
            return False
        # Where f curves sharply, a short distance can still change it greatly. So f at
        # the answer must also lie on its tangent at w, to within tol times the amount
        # by which the constraint raises the minimum. That amount may be 0, so the last
        # two terms allow for rounding, and for the error of a stage.
        x = self.probe.onto_domain(self.project(x), rho)
        height, gradient = f(x), gradient + rho * (x - w)
        excess = abs(height - f(w) - float(np.vdot(gradient, x - w)))
        allowed = tol * abs(height - self.lower_bound) + SLACK * abs(height)
        allowed += NOISE * float(np.vdot(abs(gradient), abs(x)))
        allowed += self.least_rho * (self.tol * self.scale / SAFETY) ** 2
        return math.isfinite(excess) and (
            excess <= allowed or excess <= allowed + 4 * noise(f, x)
        )

    @np.errstate(all="ignore")
    def _finish(self, z: Array, newton: bool) -> None:
        """Settle on a solution of the optimality conditions, if a good one is found."""
        rho, old = self.current.rho, self.estimates[-1]
        equation = DouglasRachford(self.current)
        with suppress(Exception):  # z is a guess, and a user's function may fail there
            scale = self.scale or 1.0
            for new in equation.newton(z, scale) if newton else equation.splitting(z):
                x = self.project(new)
                close = norm(x - old) <= self.allowed
                if close and self._is_stationary(x, rho * (x - new), self.tol**2):
                    self.settled = not equation.at_saddle() and self._improves(x)
                    self.estimates += [x] if self.settled else []
                    break
                old = x
        self.credit -= equation.calls if newton else 0

    def _improves(self, x: Array) -> bool:
        """Say whether x is as good as the last estimate. Another local minimum may not be."""
        f, rival = self.problem.f, self.estimates[-1]
        return (
            f(x) <= f(rival) + self.tol * abs(f(rival) - self.lower_bound)
            or norm(x - rival) <= self.allowed
            or not self.probe.in_domain(rival, self.current.rho)
            or f(self.probe.onto_domain(x, self.current.rho)) <= f(rival)
        )
