"""Two classic EM problems from genetics, in which a visible class merges hidden ones."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_frequencies, as_vector
from mmviz.core.problem import Array
from mmviz.problems.families.expectation import EMProblem


class Linkage(EMProblem[Array]):
    """Estimate x from four counts with probabilities (2 + x, 1 - x, 1 - x, x) / 4.

    The objective is the log-likelihood without its multinomial coefficient, plus
    (a - 1) log x + (b - 1) log(1 - x) from the prior. With counts y1 to y4, the E step is
    z = y1 x / (2 + x). With a flat prior, the M step is x = (z + y4) / (z + y2 + y3 + y4).

    Parameters
    ----------
    counts : array_like
        The four counts. The default is the example of Dempster, Laird and Rubin (1977).
    prior : (a, b)
        A Beta prior, with both at least 1. The default is flat, and gives the maximum
        likelihood estimate; any other gives a posterior mode.

    Examples
    --------
    >>> print(f"{Linkage().surrogate(0.5).optimize():.6f}")
    0.608247
    """

    def __init__(
        self, counts: ArrayLike = (125, 18, 20, 34), prior: ArrayLike = (1, 1)
    ) -> None:
        self.counts = as_frequencies(counts, "counts", 4)
        self.prior = as_vector(prior, "prior", 2)
        if self.prior.min() < 1:
            raise ValueError(
                "prior must have a >= 1 and b >= 1, or its density is unbounded"
            )

    def objective(self, x: Array) -> float:
        """Evaluate the log-likelihood plus the log of the prior density."""
        kinds = np.array([2 + x, 1 - x, 1 - x, x]) / 4
        log_prior = _log_likelihood(self.prior - 1, np.array([x, 1 - x]))
        return _log_likelihood(self.counts, kinds) + log_prior

    def e_step(self, x: Array) -> tuple[float, Array]:
        """Return f(x), and the expected heads and tails of a coin with bias x."""
        y, (a, b) = self.counts, self.prior
        z = y[0] * x / (2 + x)
        heads, tails = z + y[3] + (a - 1), y[1] + y[2] + (b - 1)
        return self.objective(x), np.array([heads, tails])

    def m_step(self, statistics: Array) -> Array:
        """Return the share of heads."""
        heads, tails = statistics
        share: Array = heads / (heads + tails)
        return share

    def complete(self, x: Array, statistics: Array) -> float:
        """Evaluate heads log x + tails log(1 - x)."""
        return _log_likelihood(statistics, np.array([x, 1 - x]))

    def contains(self, x: Array) -> bool:
        """Say whether 0 <= x <= 1."""
        return bool(0 <= x <= 1)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one number above 0, and at most 1."""
        if np.ndim(start) != 0:
            raise ValueError(
                f"start must be one number, but has shape {np.shape(start)}"
            )
        x = super().as_start(start)
        if x == 0:
            raise ValueError("start must be above 0, which EM can never leave")
        return x


class ABO(EMProblem[Array]):
    """Estimate the frequencies x = (p_A, p_B, p_O) of the ABO alleles from blood groups.

    The objective is the log-likelihood under Hardy-Weinberg equilibrium, without its
    multinomial coefficient. The E step splits groups A and B into their genotypes and
    counts the alleles. The M step sets each frequency to its share of that count.

    Parameters
    ----------
    counts : array_like
        The numbers of people in groups A, B, AB and O. The default is the sample of
        Clarke et al. (1959).
    """

    def __init__(self, counts: ArrayLike = (186, 38, 13, 284)) -> None:
        self.counts = as_frequencies(counts, "counts", 4)

    def objective(self, x: Array) -> float:
        """Add up each group's count times the log of its probability."""
        a, b, o = x
        groups = np.array([a * (a + 2 * o), b * (b + 2 * o), 2 * a * b, o * o])
        return _log_likelihood(self.counts, groups)

    def e_step(self, x: Array) -> tuple[float, Array]:
        """Return f(x), and the expected count of each allele."""
        (a, b, o), (n_a, n_b, n_ab, n_o) = x, self.counts
        n_aa = n_a * a / (a + 2 * o) if a else 0.0
        n_bb = n_b * b / (b + 2 * o) if b else 0.0
        alleles = [
            n_a + n_aa + n_ab,
            n_b + n_bb + n_ab,
            (n_a - n_aa) + (n_b - n_bb) + 2 * n_o,
        ]
        return self.objective(x), np.array(alleles)

    def m_step(self, statistics: Array) -> Array:
        """Return each allele's share."""
        shares: Array = statistics / statistics.sum()
        return shares

    def complete(self, x: Array, statistics: Array) -> float:
        """Evaluate the log-likelihood of the allele counts."""
        return _log_likelihood(statistics, x)

    def contains(self, x: Array) -> bool:
        """Say whether x is nonnegative and sums to 1."""
        return bool(x.min() >= 0 and abs(x.sum() - 1) <= 1e-12)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept three frequencies, and scale them to sum to 1."""
        x = as_frequencies(start, "start", 3)
        return super().as_start(x if self.contains(x) else x / x.sum())


@np.errstate(divide="ignore")
def _log_likelihood(counts: Array, probabilities: Array) -> float:
    """Sum n log p over the classes. An empty class adds nothing, even if p = 0."""
    return float(counts @ np.log(np.where(counts > 0, probabilities, 1.0)))
