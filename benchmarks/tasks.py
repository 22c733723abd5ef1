"""Prediction tasks: what to train on, and what to predict.

The small public tasks are in benchmarks/data. The large ones are read from a folder, and
docs/performance.md says where to get their files. The simulated ones are made from seeds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import kriging as kg

SMALL = Path(__file__).with_name("data")
HELD_OUT = 0.2  # of the tracks, or of the blocks
SIMULATED_TARGETS = 300


@dataclass(frozen=True)
class Task:
    """Samples, some of which are to be predicted from the others.

    Rows of fold 0 only train. Every other fold is predicted from all the rows outside it.
    """

    name: str
    points: np.ndarray
    values: np.ndarray
    folds: np.ndarray
    crs: int | None = None

    def splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fold, masks of the rows to train on and of those to predict."""
        for fold in np.unique(self.folds[self.folds > 0]):
            yield self.folds != fold, self.folds == fold


def small_tasks(folder: Path = SMALL) -> Iterator[Task]:
    """The tasks on the Meuse, Jura, SIC97 and Walker Lake data."""
    for path in sorted(folder.glob("*.csv")):
        if path.stem != "peer_scores":
            table = pd.read_csv(path)
            points = table[["x", "y"]].to_numpy()
            yield Task(path.stem, points, table.value.to_numpy(), table.fold.to_numpy())


def _hold_out_some(groups: np.ndarray, seed: int) -> np.ndarray:
    """Fold 1 for a random share of the groups, and fold 0 for the others."""
    labels = np.unique(groups, return_inverse=True)[1]
    return (np.random.default_rng(seed).random(labels.max() + 1) < HELD_OUT)[labels].astype(int)


def heaton(folder: Path, name: str = "satellite") -> Task:
    """The "satellite" or "simulated" temperatures of Heaton et al. (2019), with gaps of cloud."""
    table = pd.read_csv(folder / f"heaton_{name}.csv.gz")
    points = table[["lon", "lat"]].to_numpy()
    return Task(f"Heaton {name}", points, table.value.to_numpy(), table.is_test.to_numpy())


def baja(folder: Path, seed: int = 0) -> Task:
    """Depths off Baja California, with whole ship tracks held out."""
    table = pd.read_csv(folder / "baja_bathymetry.csv.gz")
    points = table[["longitude", "latitude"]].to_numpy()
    # The file lists the soundings in the ships' order. A jump of 0.2° starts a new track.
    tracks = np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=0), axis=1) > 0.2)
    values = table.bathymetry_m.to_numpy(float)
    return Task("Baja, tracks held out", points, values, _hold_out_some(tracks, seed), 4326)


def argo(folder: Path, seed: int = 0, value: str = "temp100") -> Task:
    """Ocean temperatures from Argo floats in 2016, with blocks of 10° held out."""
    table = pd.read_csv(folder / "argo2016.csv.gz")
    points = table[["lon", "lat"]].to_numpy()
    blocks = points[:, 0] % 360 // 10 * 100 + points[:, 1] // 10
    folds = _hold_out_some(blocks, seed)
    return Task("Argo, 10° blocks held out", points, table[value].to_numpy(), folds, 4326)


def large_tasks(folder: Path) -> list[Task]:
    """The three large tasks on real data."""
    return [heaton(folder), baja(folder), argo(folder)]


@dataclass(frozen=True)
class Truth:
    """A random field on the unit square.

    It is a normal field of covariance `kernel`, plus `slope` times x. With a `skew`, the values are
    exp(skew · that). The share `dry` of them, the lowest, are then zeros.
    """

    kernel: kg.Kernel
    slope: float = 0.0
    skew: float = 0.0
    dry: float = 0.0

    def draw(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Values at the points, by a dense Cholesky factor."""
        factor = np.linalg.cholesky(self.kernel(points, points))
        values = factor @ rng.standard_normal(len(points)) + self.slope * points[:, 0]
        if self.skew:
            values = np.exp(self.skew * values)
        if self.dry:
            values = np.maximum(values - np.quantile(values, self.dry), 0)
        return values


_PLAIN = kg.Exponential(1, 0.2) + kg.Nugget(0.1)
# The plain field, and one for each addition that the automatic selection can make.
TRUTHS = {
    "plain": Truth(_PLAIN),
    "noisy": Truth(kg.Exponential(1, 0.1) + kg.Nugget(1)),
    "smooth": Truth(kg.Matern(1, 0.1, nu=2.5) + kg.Nugget(0.01)),
    "spherical": Truth(kg.Spherical(1, 0.3) + kg.Nugget(0.05)),
    "anisotropic": Truth(kg.Exponential(1, 0.4, anisotropy=(60, 0.3)) + kg.Nugget(0.05)),
    "nested": Truth(kg.Gaussian(0.3, 0.05) + kg.Gaussian(1, 0.4) + kg.Nugget(0.02)),
    "sloping": Truth(_PLAIN, slope=4),
    "skewed": Truth(_PLAIN, skew=0.3),
    "lognormal": Truth(_PLAIN, skew=1),
    "dry": Truth(_PLAIN, skew=0.5, dry=0.4),
}


def simulated(truth: str, count: int, seed: int) -> Task:
    """`count` samples of one of the `TRUTHS` at random places, and further places to predict."""
    rng = np.random.default_rng([seed, count, *truth.encode()])
    points = rng.random((count + SIMULATED_TARGETS, 2))
    folds = (np.arange(len(points)) >= count).astype(int)
    return Task(f"{truth}, {count}, seed {seed}", points, TRUTHS[truth].draw(points, rng), folds)


def _track(rng: np.random.Generator, count: int, power: float) -> np.ndarray:
    along = rng.random(count)
    return np.c_[along, along**power]


def _clusters(rng: np.random.Generator, count: int, centres: list[list[float]]) -> np.ndarray:
    spread = rng.choice([0.005, 0.015, 0.03])
    return rng.normal(np.resize(centres, (count, 2)), spread)


# Samples that leave most of their box empty, from a generator and their number.
LAYOUTS = {
    "straight track": lambda rng, count: _track(rng, count, 1),
    "curved track": lambda rng, count: _track(rng, count, 3),
    "two clusters": lambda rng, count: _clusters(rng, count, [[0.1, 0.1], [0.9, 0.9]]),
    "three clusters": lambda rng, count: _clusters(
        rng, count, [[0.1, 0.1], [0.9, 0.3], [0.4, 0.9]]
    ),
    "cluster and strays": lambda rng, count: np.r_[
        _clusters(rng, count - 4, [[0.5, 0.5]]), rng.random((4, 2))
    ],
}


def laid_out(layout: str, truth: str, count: int, seed: int) -> Task:
    """Samples of one of the `TRUTHS` in one of the `LAYOUTS`, and places all over their box."""
    rng = np.random.default_rng([seed, count, *layout.encode(), *truth.encode()])
    samples = LAYOUTS[layout](rng, count)
    targets = rng.uniform(samples.min(axis=0), samples.max(axis=0), (SIMULATED_TARGETS, 2))
    points = np.r_[samples, targets]
    folds = (np.arange(len(points)) >= count).astype(int)
    return Task(f"{layout}, {truth}, seed {seed}", points, TRUTHS[truth].draw(points, rng), folds)


def hot_spot(seed: int, scattered: int = 60, follow_ups: int = 150) -> Task:
    """A lognormal field with a hot spot, which has most of the samples."""
    rng = np.random.default_rng(seed)
    points = np.r_[
        rng.random((scattered, 2)),
        rng.normal(0.5, 0.012, (follow_ups, 2)),
        rng.random((SIMULATED_TARGETS, 2)),
    ]
    background = Truth(kg.Matern(1, 0.09, nu=1.5) + kg.Nugget(0.09), skew=1).draw(points, rng)
    peak = np.exp(4 * np.exp(-np.sum((points - 0.5) ** 2, axis=1) / 0.04**2))
    folds = (np.arange(len(points)) >= scattered + follow_ups).astype(int)
    return Task(f"hot spot, seed {seed}", points, background * peak, folds)
