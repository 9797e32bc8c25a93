"""Treatment planning against L-BFGS-B on the same proximity, both to a gap of 1e-3.

The body is a stack of copies of the TG-119 slice, whose target thins towards one end. Each
region has about the same total weight. A replan lowers the limit on the core, and both sides
start it from the first plan.
"""

from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

import mmviz
from benchmarks.race import Race, Shape

GAP = 1e-3
SLICE = 5_038  # voxels


class Job:
    """Limits and a start, with the goal that a much longer run sets."""

    def __init__(self, A: Any, limits: mmviz.Box, start: Any, run: Any) -> None:
        self.A, self.limits, self.start, self.run = A, limits, start, run
        self.reference = run(max_iter=400)
        self.goal = (1 + GAP) * self.reference.value
        self.steps = int(np.argmax(self.reference.values <= self.goal))

    def value_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """Evaluate the proximity with one product by A and one by its transpose."""
        dose, below = self.A @ x, np.minimum(x, 0)
        excess = dose - dose.clip(self.limits.low, self.limits.high)
        return (excess @ excess + below @ below) / 2, self.A.T @ excess + below

    def lbfgs(self) -> np.ndarray:
        """Run SciPy until it reaches the goal."""

        def stop(intermediate_result: Any) -> None:
            if intermediate_result.fun <= self.goal:
                raise StopIteration

        return minimize(
            self.value_and_gradient,
            self.start,
            jac=True,
            method="L-BFGS-B",
            callback=stop,
            options={"ftol": 0, "gtol": 0},
        ).x


@cache
def jobs(voxels: int) -> tuple[Job, Job]:
    """Make the first plan and the replan."""
    body, slices = mmviz.data.tg119_slice(), voxels // SLICE
    x, y, structure = body["x_mm"], body["y_mm"], body["structure"]
    flat = mmviz.pencil_beams(x, y, body["density"], structure == "target", beams=17)
    blur = sparse.diags_array([0.2, 0.6, 0.2], offsets=[-1, 0, 1], shape=(slices,) * 2)
    reach = np.linspace(40, 30, slices)[:, None]
    target = ((structure == "target") & (np.hypot(x, y) < reach)).ravel()
    core = np.tile(structure == "core", slices)
    s = np.where(target | core, 1, 0.1)
    A = sparse.csr_array(sparse.diags_array(s) @ sparse.kron(blur, flat.matrix, "csr"))
    A.sort_indices()

    def limits(core_limit: float) -> mmviz.Box:
        high = np.select([target, core], [50, core_limit], 30)
        return mmviz.Box(s * np.where(target, 50, 0), s * high)

    plan = partial(mmviz.split_feasibility, A, mmviz.Box(0), limits(20))
    cold = Job(A, limits(20), np.zeros(A.shape[1]), plan)
    replan = partial(cold.reference.replan, range_sets=limits(10))
    return cold, Job(A, limits(10), cold.reference.x, replan)


def lbfgs(job: Job, **options: float) -> np.ndarray:
    """Run SciPy until its own rule stops it."""
    return minimize(
        job.value_and_gradient, job.start, jac=True, method="L-BFGS-B", options=options
    ).x


def race(name: str, which: int, slices: int, **fits: Any) -> Race:
    """Describe one of the two jobs. By default, both sides run to the gap."""
    to_the_gap = {
        "ours": lambda job: job.run(max_iter=job.steps).x,
        "theirs": {"": Job.lbfgs},
        "slack": None,
    }
    return Race(
        job=name,
        peer="SciPy L-BFGS-B",
        classroom=Shape(SLICE),
        large=Shape(slices * SLICE),
        data=lambda shape, rng: jobs(shape.rows)[which],
        size=lambda shape: "{:,} x {:,}".format(*jobs(shape.rows)[0].A.shape),
        loss=lambda job, x: job.value_and_gradient(x)[0],
        **to_the_gap | fits,
    )


RACES = [
    race(  # both defaults go far past the gap, which takes minutes at full size
        "IMRT",
        0,
        6,
        ours=lambda job: job.run().x,
        theirs={"": lbfgs},
        slack=1e-4,
    ),
    race("IMRT, to a gap of 0.001", 0, 20),
    race("IMRT, replanning to that gap", 1, 20),
]
