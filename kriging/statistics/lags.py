"""The empirical variogram: half the mean squared difference, in bins of the lag."""

from dataclasses import dataclass, replace

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..core.progress import progress
from ..core.threads import run

_LEAF_SIZE = 384
_PILOT = 3000  # samples from which the pairs within the cutoff are estimated


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins of an empirical variogram.

    Attributes
    ----------
    width, cutoff : float
        The width of a bin, and the longest lag.
    directions : array of shape (k, axes)
        Unit vectors, each with bins of its own. With none, all directions share the bins.
    tolerance : float
        The largest angle between a lag and its direction, in degrees.
    mapped : bool
        Whether the bins are the square cells of a variogram map, centred on the lag 0.
    """

    width: float
    cutoff: float
    directions: Floats
    tolerance: float
    mapped: bool = False

    @property
    def count(self) -> int:
        """The number of bins in each direction, or of a map's cells on each side of its centre."""
        widths = self.cutoff / self.width
        if self.mapped:
            widths -= 0.5
        return max(1, int(np.ceil(widths - 1e-9)))

    def without_overlap(self) -> list["Bins"]:
        """These bins, or one set for each direction if those overlap.

        The core gives each pair to one direction only.
        """
        cosines = np.abs(np.triu(self.directions @ self.directions.T, 1))
        if np.degrees(np.arccos(min(cosines.max(initial=0), 1))) > 2 * self.tolerance - 1e-6:
            return [self]
        return [replace(self, directions=row[None]) for row in self.directions]


@dataclass(frozen=True, eq=False)
class Pairing:
    """Pairs samples only within random groups, so each pair has the same chance, 1 / groups.

    Attributes
    ----------
    positions : array of shape (dims, n)
    values : array of shape (n,)
    groups : int
        With 1, all the pairs are used.
    seed : int
    robust : bool
        Whether to use the estimator of Cressie and Hawkins (1980), in place of Matheron's.
    threads : int or None
    other : array of shape (n,), optional
        The second variable of a cross-variogram.
    """

    positions: Floats
    values: Floats
    groups: int
    seed: int
    robust: bool
    threads: int | None
    other: Floats | None = None

    def _sums(self, bins: Bins, rows: Integers) -> Floats:
        positions = self.positions[:, rows]
        tree = run(core.native.Tree(positions, _LEAF_SIZE))
        job = core.native.LagSums(
            tree,
            core.native.Points(positions[:, tree.order], self.values[rows][tree.order]),
            width=bins.width,
            cutoff=bins.cutoff,
            bins=bins.count,
            directions=bins.directions,
            cosine=max(np.cos(np.radians(bins.tolerance)) - 1e-12, 0),
            mapped=bins.mapped,
            robust=self.robust,
        )
        return np.sum(run(job, self.threads).sums, axis=0)

    @property
    def _balance(self) -> float:
        """The factor that gives the second variable the spread of the first."""
        assert self.other is not None
        return float((self.values.std() or 1) / (self.other.std() or 1))

    def limited(self, cutoff: float, most: float) -> "Pairing":
        """The same pairing, with just enough groups for about `most` pairs within the cutoff."""
        count = len(self.values)
        if count * (count - 1) / 2 <= most:
            return self
        pilot = np.random.default_rng(0).permutation(count)[:_PILOT]
        within = self._sums(Bins(cutoff, cutoff, np.zeros((0, 1)), 90), pilot)[0, 0]
        groups = np.ceil(within * count * (count - 1) / (len(pilot) * (len(pilot) - 1)) / most)
        return replace(self, groups=int(np.clip(groups, 1, max(count // 2, 1))))

    def sums(self, bins: Bins) -> Floats:
        """A row for each bin: the number of pairs, the sum of their distances, and of their terms.

        A cross-variogram has two sums of terms, for the variables' sum and for their difference.
        """
        if self.other is not None:
            # 4ab = (a + b)² − (a − b)², which keeps its digits if a and b are of one size.
            balanced = self._balance * self.other
            plus = replace(self, values=self.values + balanced, other=None).sums(bins)
            minus = replace(self, values=self.values - balanced, other=None).sums(bins)
            return np.c_[plus, minus[:, 2]]
        order = np.random.default_rng(self.seed).permutation(len(self.values))
        parts = bins.without_overlap()
        total = np.zeros(())
        with progress("Pairing", self.groups) as stage:
            for rows in np.array_split(order, self.groups):
                with stage.part(1):
                    total = total + np.vstack([self._sums(part, np.sort(rows)) for part in parts])
        return total

    def estimates(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """The pairs, mean distance and semivariance of each bin; NaN where it is empty."""
        pairs = sums[..., 0]
        counts = np.where(pairs > 0, pairs, np.nan)
        terms = np.moveaxis(sums[..., 2:], -1, 0) / counts
        if self.robust:  # Cressie and Hawkins (1980)
            terms = terms**4 / (0.457 + 0.494 / counts)
        gamma = terms[0] if self.other is None else (terms[0] - terms[1]) / (4 * self._balance)
        return pairs, sums[..., 1] / counts, gamma / 2
