"""The options that say how a run proceeds and when it stops."""

from dataclasses import dataclass

from mmviz.core.acceleration import STEPPERS
from mmviz.core.inputs import as_count, as_positive

TOL = 1e-7
MAX_ITER = 10_000


@dataclass(frozen=True)
class Settings:
    """The options of `solve`, which are checked as soon as they are given."""

    tol: float = TOL
    max_iter: int = MAX_ITER
    accelerate: str | None = None
    progress: bool = False
    warn: bool = True

    def __post_init__(self) -> None:
        if self.tol != 0:
            as_positive(self.tol, "tol")
        as_count(self.max_iter, "max_iter", low=0)
        if self.accelerate not in list(STEPPERS):
            raise ValueError(
                f"accelerate must be one of {list(STEPPERS)}, not {self.accelerate!r}"
            )
