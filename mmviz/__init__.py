"""Majorize-minimize algorithms, and figures that step through them."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmviz import data as data
from mmviz.core import acceleration as acceleration
from mmviz.core.blocks import BlockProblem as BlockProblem
from mmviz.core.checking.check import check as check
from mmviz.core.checking.report import Report as Report
from mmviz.core.custom import custom as custom
from mmviz.core.inference.errors import standard_errors as standard_errors
from mmviz.core.plots import PLOTS as _PLOTS
from mmviz.core.problem import Problem as Problem
from mmviz.core.problem import Surrogate as Surrogate
from mmviz.core.problem import first as first
from mmviz.core.problem import iterate as iterate
from mmviz.core.solve import anneal as anneal
from mmviz.core.solve import solve as solve
from mmviz.core.table import Table as Table
from mmviz.core.trace import ConvergenceWarning as ConvergenceWarning
from mmviz.core.trace import Status as Status
from mmviz.core.trace import Trace as Trace
from mmviz.core.trace import best as best
from mmviz.fit.clustering.kmeans import kmeans as kmeans
from mmviz.fit.clustering.kmeans import power_kmeans as power_kmeans
from mmviz.fit.clustering.result import ClusterTrace as ClusterTrace
from mmviz.fit.constraints.feasibility import FeasibilityTrace as FeasibilityTrace
from mmviz.fit.constraints.projections import (
    alternating_projections as alternating_projections,
)
from mmviz.fit.constraints.projections import (
    averaged_projections as averaged_projections,
)
from mmviz.fit.constraints.proximal_distance import (
    ProximalDistanceTrace as ProximalDistanceTrace,
)
from mmviz.fit.constraints.proximal_distance import (
    proximal_distance as proximal_distance,
)
from mmviz.fit.constraints.sparse_eigenvector import (
    SparseEigenvectorTrace as SparseEigenvectorTrace,
)
from mmviz.fit.constraints.sparse_eigenvector import (
    sparse_eigenvector as sparse_eigenvector,
)
from mmviz.fit.constraints.split import SplitTrace as SplitTrace
from mmviz.fit.constraints.split import split_feasibility as split_feasibility
from mmviz.fit.factorization.compact import CompactTrace as CompactTrace
from mmviz.fit.factorization.mds import mds as mds
from mmviz.fit.factorization.nmf import NMFTrace as NMFTrace
from mmviz.fit.factorization.nmf import nmf as nmf
from mmviz.fit.mixtures.gaussian import GaussianMixtureTrace as GaussianMixtureTrace
from mmviz.fit.mixtures.gaussian import gaussian_mixture as gaussian_mixture
from mmviz.fit.mixtures.poisson import PoissonMixtureTrace as PoissonMixtureTrace
from mmviz.fit.mixtures.poisson import poisson_mixture as poisson_mixture
from mmviz.fit.ranking import BradleyTerryTrace as BradleyTerryTrace
from mmviz.fit.ranking import bradley_terry as bradley_terry
from mmviz.fit.regression.geometric_median import geometric_median as geometric_median
from mmviz.fit.regression.logistic import LogisticTrace as LogisticTrace
from mmviz.fit.regression.logistic import logistic_regression as logistic_regression
from mmviz.fit.regression.quantile import QuantileTrace as QuantileTrace
from mmviz.fit.regression.quantile import quantile_regression as quantile_regression
from mmviz.fit.regression.robust import RobustTrace as RobustTrace
from mmviz.fit.regression.robust import robust_regression as robust_regression
from mmviz.numerics.means import power_mean as power_mean
from mmviz.problems.bradley_terry import BradleyTerry as BradleyTerry
from mmviz.problems.bradley_terry import WinsBound as WinsBound
from mmviz.problems.cosine import Cosine as Cosine
from mmviz.problems.families.centres import WeightedCentres as WeightedCentres
from mmviz.problems.families.distance import DistanceBound as DistanceBound
from mmviz.problems.families.expectation import EMBound as EMBound
from mmviz.problems.families.fixed_labels import FilledIn as FilledIn
from mmviz.problems.families.fixed_labels import FixedLabels as FixedLabels
from mmviz.problems.families.least_squares import (
    WeightedLeastSquares as WeightedLeastSquares,
)
from mmviz.problems.families.proximal import ProximalBound as ProximalBound
from mmviz.problems.families.quadratic import QuadraticBound as QuadraticBound
from mmviz.problems.gaussian_mixture import GaussianMixture as GaussianMixture
from mmviz.problems.geman_mcclure import GemanMcClure as GemanMcClure
from mmviz.problems.gene_counting import ABO as ABO
from mmviz.problems.gene_counting import Linkage as Linkage
from mmviz.problems.geometric_median import BowlAndCone as BowlAndCone
from mmviz.problems.geometric_median import GeometricMedian as GeometricMedian
from mmviz.problems.lloyd import KPOD as KPOD
from mmviz.problems.lloyd import KMeans as KMeans
from mmviz.problems.logistic import Logistic as Logistic
from mmviz.problems.logistic import LogisticBound as LogisticBound
from mmviz.problems.mds import MDS as MDS
from mmviz.problems.means import tangent as tangent
from mmviz.problems.nmf import NMF as NMF
from mmviz.problems.nmf import MultiplicativeBound as MultiplicativeBound
from mmviz.problems.pencil_beam import Beamlets as Beamlets
from mmviz.problems.pencil_beam import pencil_beams as pencil_beams
from mmviz.problems.poisson_mixture import PoissonMixture as PoissonMixture
from mmviz.problems.power_clustering import PowerClustering as PowerClustering
from mmviz.problems.power_kmeans import collapse_threshold as collapse_threshold
from mmviz.problems.power_kmeans import schedule as schedule
from mmviz.problems.projections import AlternatingProjections as AlternatingProjections
from mmviz.problems.projections import AveragedProjections as AveragedProjections
from mmviz.problems.projections import ConfinedBound as ConfinedBound
from mmviz.problems.proximal_distance import ProximalDistance as ProximalDistance
from mmviz.problems.quantile import SmoothedQuantile as SmoothedQuantile
from mmviz.problems.sets import Ball as Ball
from mmviz.problems.sets import Box as Box
from mmviz.problems.sets import ClosedSet as ClosedSet
from mmviz.problems.sets import CustomSet as CustomSet
from mmviz.problems.sets import HalfSpace as HalfSpace
from mmviz.problems.sets import Hyperplane as Hyperplane
from mmviz.problems.sets import SparseSphere as SparseSphere
from mmviz.problems.sets import Sphere as Sphere
from mmviz.problems.sparse_eigenvector import SparseEigenvector as SparseEigenvector
from mmviz.problems.split import SplitBound as SplitBound
from mmviz.problems.split import SplitFeasibility as SplitFeasibility

if TYPE_CHECKING:
    from mmviz.player import *  # noqa: F403

__version__ = "0.1.0"

# These need matplotlib and the widget stack, which load only when one is asked for.
_PLAYER = (
    "Choice",
    "Figure",
    "Slider",
    "StepCut",
    "Steps",
    "Toggle",
    "along_step",
    "animate",
    "draw_step",
    "fold_output",
    "grid_minima",
    "half_step",
    "show",
    "source",
    "still",
    "style",
    "surface",
)


def _plot(name: str, *arguments: Any) -> Any:
    return getattr(import_module(f"mmviz.player.{name}"), name)(*arguments)


_PLOTS.update(
    {name: partial(_plot, name) for name in ("convergence", "counterexample")}
)


def __getattr__(name: str) -> Any:
    if name in _PLAYER:
        return getattr(import_module("mmviz.player"), name)
    raise AttributeError(f"module 'mmviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *_PLAYER])
