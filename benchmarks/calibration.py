"""Whether the default model's intervals hold on quiet and on rough ground alike.

For each task it prints the CRPS over that of the same kernel without a local variance, and the
intervals' coverage in each fifth of the targets, from the quietest to the roughest. It fails if a
fifth misses its target.
"""

import argparse
import ast
import sys
from pathlib import Path

import numpy as np
from matplotlib.cbook import get_sample_data
from scipy.spatial import KDTree

import kriging as kg
from kriging.local_variance import policy

from . import tasks

LEVELS = (np.arange(100) + 0.5) / 100
# For each central interval, the least and the most that it may hold in any fifth.
TARGETS = {0.95: (0.88, 0.99), 0.5: (0.35, 0.65)}
TERRAIN_TARGETS = 6000


def terrain(count: int) -> tasks.Task:
    """Random cells of the elevation model of the Jacksboro fault, which comes with Matplotlib."""
    heights = get_sample_data("jacksboro_fault_dem.npz")["elevation"].astype(float)
    cells = np.random.default_rng(0).permutation(heights.size)[: count + TERRAIN_TARGETS]
    rows, columns = np.unravel_index(cells, heights.shape)
    folds = (np.arange(len(cells)) >= count).astype(int)
    points = np.c_[75.0 * columns, -92.0 * rows]
    return tasks.Task(f"Terrain, {count:,} samples", points, heights.flat[cells], folds)


def rough_quarter(seed: int) -> tasks.Task:
    """A smooth field, with short waves of the same size in its eastern quarter."""
    rng = np.random.default_rng(seed)
    points = rng.random((4000, 2))
    smooth = tasks.Truth(kg.Matern(1, 0.09, nu=1.5) + kg.Nugget(4e-4)).draw(points, rng)
    is_east = points[:, 0] > 0.75
    smooth[is_east] += tasks.Truth(kg.Matern(1, 0.012, nu=1.5)).draw(points[is_east], rng)
    folds = (np.arange(len(points)) >= 1000).astype(int)
    return tasks.Task(f"Rough quarter, seed {seed}", points, smooth, folds)


def fifths_by_roughness(task: tasks.Task, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Ranks the targets by how much the 100 samples around each differ from their 8 neighbours."""
    points = task.points
    if task.crs:
        longitudes, latitudes = np.radians(points.T)
        on_equator = np.c_[np.cos(longitudes), np.sin(longitudes)]
        points = np.c_[np.cos(latitudes)[:, None] * on_equator, np.sin(latitudes)]
    tree = KDTree(points[train])
    values = task.values[train]
    neighbours = tree.query(tree.data, range(2, 10))[1]
    departures = np.abs(values - values[neighbours].mean(axis=1))
    roughness = departures[tree.query(points[test], 100)[1]].mean(axis=1)
    return np.argsort(np.argsort(roughness)) * 5 // len(roughness)


def score(task: tasks.Task, train: np.ndarray, test: np.ndarray, **options) -> tuple[float, dict]:
    """The CRPS, and for each central interval what it holds in each fifth."""
    model = kg.fit(task.points[train], task.values[train], crs=task.crs, **options)
    truth = task.values[test, None]

    def quantiles(levels):
        return model.predict(task.points[test], quantiles=levels).to_numpy()[:, 2:]

    errors = truth - quantiles(LEVELS)
    crps = 2 * np.mean(errors * (LEVELS - (errors < 0)))
    fifths = fifths_by_roughness(task, train, test)
    coverage = {}
    for level in TARGETS:
        below, above = (truth - quantiles([0.5 - level / 2, 0.5 + level / 2])).T
        coverage[level] = np.bincount(fifths, (below >= 0) & (above <= 0)) / np.bincount(fifths)
    return crps, coverage


def _in_per_cent(coverage: dict) -> str:
    return ", ".join(
        f"{level:.0%} hold {' '.join(f'{100 * share:3.0f}' for share in shares)}"
        for level, shares in coverage.items()
    )


def main() -> int:
    """Scores the tasks, and returns 1 if any fifth misses its target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="that of the large data")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="of the policy")
    arguments = parser.parse_args()
    for name, _, value in (entry.partition("=") for entry in arguments.set):
        if not hasattr(policy, name):
            parser.error(f"the policy has no {name}")
        setattr(policy, name, ast.literal_eval(value))

    chosen = [terrain(500), terrain(20_000), rough_quarter(0)]
    if arguments.folder:
        chosen += tasks.large_tasks(arguments.folder)
    has_missed = False
    for task in chosen:
        train, test = next(task.splits())
        plain_crps, plain_coverage = score(task, train, test, local_variance=False)
        crps, coverage = score(task, train, test)
        print(f"{task.name}: CRPS {crps / plain_crps:.3f} of the kernel's own")
        print(f"  without: {_in_per_cent(plain_coverage)}\n  with:    {_in_per_cent(coverage)}")
        for level, (least, most) in TARGETS.items():
            has_missed |= not least <= coverage[level].min() <= coverage[level].max() <= most
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
