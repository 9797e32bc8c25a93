"""A teaching model of radiation dose in one slice of a body. It is not for clinical use."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.frames import require_aligned
from mmviz.core.inputs import as_count, as_positive, as_vector, require_nonnegative
from mmviz.core.problem import Array
from mmviz.numerics.gram import Matrix

ATTENUATION = 0.005  # per mm of water: round figures, of the order seen with X-rays
BUILD_UP = 4.0  # mm of water over which the dose rises under the skin
SCATTER = 3.0  # mm: the standard deviation of the sideways scatter
CUTOFF = 3 * SCATTER  # mm beyond a beamlet's edge at which its dose is dropped

MAX_SIDE = 2048  # voxels along one side of the slice
MAX_BEAMS = 360
MAX_BEAMLETS = 15_000


@dataclass(frozen=True, repr=False, eq=False)
class Beamlets:
    """The beamlets of a treatment, and the dose that each delivers.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array
        The dose to each voxel (row) from one unit of each beamlet (column).
    angle : ndarray
        Where each beamlet comes from, in degrees from the direction of negative y
        towards that of positive x.
    offset : ndarray
        Its sideways distance from the centre of the target, in mm.
    """

    matrix: Matrix
    angle: Array
    offset: Array

    def __repr__(self) -> str:
        voxels, beamlets = self.matrix.shape
        return f"<{beamlets} beamlets on {voxels} voxels>"


def pencil_beams(
    x_mm: ArrayLike,
    y_mm: ArrayLike,
    density: ArrayLike,
    target: ArrayLike,
    beams: int = 9,
    width: float = 5.0,
) -> Beamlets:
    """Aim evenly spaced beams at a target, and compute the dose of each beamlet.

    This is a teaching model. Rays are parallel, and a beamlet's dose is a function of depth
    times a strip that is smoothed by a Gaussian. It has not been fitted to any machine.

    Parameters
    ----------
    x_mm, y_mm : array_like
        The centres of the body's voxels, on a regular grid of up to 2,048 by 2,048.
    density : array_like
        Their densities, with water as 1.
    target : array_like of bool
        Which voxels belong to the target.
    beams : int
        How many directions, up to 360.
    width : float
        The width of a beamlet in mm. Each beam has enough of them to cover the target,
        and one more on each side; there may be 15,000 in all.

    Returns
    -------
    Beamlets
    """
    from scipy import sparse

    require_aligned(x_mm=x_mm, y_mm=y_mm, density=density, target=target)
    x = as_vector(x_mm, "x_mm")
    points = np.column_stack([x, as_vector(y_mm, "y_mm", x.size)])
    body = _Body(points, as_vector(density, "density", x.size))
    inside = as_vector(target, "target", x.size)
    if not (inside.any() and np.isin(inside, (0, 1)).all()):
        raise ValueError(
            "target must be true or false for each voxel, and true for some"
        )
    beams, width = as_count(beams, "beams", high=MAX_BEAMS), as_positive(width, "width")
    points = points - points[inside == 1].mean(axis=0)

    columns, angles = [], []
    offsets: list[float] = []
    for angle in np.arange(beams) * 360 / beams:
        sin, cos = math.sin(math.radians(angle)), math.cos(math.radians(angle))
        across = points @ (cos, sin)
        first = round(across[inside == 1].min() / width) - 1
        last = round(across[inside == 1].max() / width) + 1
        if len(offsets) + last - first >= MAX_BEAMLETS:
            raise ValueError(
                f"beams and width give more than {MAX_BEAMLETS:,} beamlets"
            )
        along = depth_dose(body.depth(np.array([sin, -cos])))
        for offset in width * np.arange(first, last + 1):
            hit = np.flatnonzero(np.abs(across - offset) < width / 2 + CUTOFF)
            columns.append((hit, along[hit] * profile(across[hit] - offset, width)))
            angles.append(angle)
            offsets.append(offset)

    rows, doses = (np.concatenate(part) for part in zip(*columns, strict=True))
    ends = np.cumsum([0] + [hit.size for hit, _ in columns])
    matrix = sparse.csc_array((doses, rows, ends), shape=(x.size, len(columns)))
    return Beamlets(matrix.tocsr(), np.array(angles), np.array(offsets))


def depth_dose(depth: Array) -> Array:
    """Return the dose of a broad beam at a depth in mm of water: it builds up, then decays."""
    dose: Array = (1 - np.exp(-depth / BUILD_UP)) * np.exp(-ATTENUATION * depth)
    return dose


def profile(across: Array, width: float) -> Array:
    """Return the share of it found at a distance from a beamlet's axis."""
    from scipy.special import ndtr

    left, right = (across - width / 2) / SCATTER, (across + width / 2) / SCATTER
    share: Array = ndtr(right) - ndtr(left)
    return share


class _Body:
    """Densities on a grid, with air all round."""

    def __init__(self, points: Array, density: Array) -> None:
        require_nonnegative(density, "density", density)
        gaps = [np.diff(np.unique(column)) for column in points.T]
        self.spacing = np.array([gap.min() if gap.size else 1.0 for gap in gaps])
        self.cells = (points - points.min(axis=0)) / self.spacing
        index = self.cells.round()
        if index.max() >= MAX_SIDE or np.abs(self.cells - index).max() > 0.1:
            raise ValueError(
                f"x_mm and y_mm must lie on a regular grid, at most {MAX_SIDE:,} a side"
            )
        self.grid = np.zeros(index.max(axis=0).astype(int) + 1)
        self.grid[tuple(index.T.astype(int))] = density

    def depth(self, to_source: Array) -> Array:
        """Integrate the density from each voxel back to the source, in mm of water."""
        from scipy.ndimage import map_coordinates

        def read(grid: Array, places: Array) -> Array:
            return map_coordinates(grid, places, order=1, mode="grid-constant")

        # Resample on a grid whose rows run along the beam, and add up each row.
        step = self.spacing.min() / 2
        turn = np.array([[-to_source[1], to_source[0]], -to_source]) / step
        turned = turn @ (self.cells * self.spacing).T
        margin = 2 * self.spacing.max() / step
        corner = turned.min(axis=1, keepdims=True) - margin
        shape = (np.ptp(turned, axis=1) + 2 * margin).astype(int) + 1
        nodes = np.indices(shape).reshape(2, -1) + corner
        places = np.linalg.solve(turn, nodes) / self.spacing[:, None]
        layers = step * read(self.grid, places).reshape(shape)
        return read(layers.cumsum(axis=1) - layers / 2, turned - corner)
