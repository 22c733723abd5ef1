"""Prediction tasks on public data: what to train on, and what to predict."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

SMALL = Path(__file__).with_name("data")
HELD_OUT = 0.2  # of the tracks, or of the blocks


@dataclass(frozen=True)
class Task:
    name: str
    points: np.ndarray
    values: np.ndarray
    folds: np.ndarray  # 0 only trains; every other fold is predicted from all rows outside it
    crs: int | None = None

    def splits(self):
        for fold in np.unique(self.folds[self.folds > 0]):
            yield self.folds != fold, self.folds == fold


def small_tasks(folder=SMALL):
    for path in sorted(folder.glob("*.csv")):
        if path.stem != "peer_scores":
            table = pd.read_csv(path)
            columns = table[["x", "y"]], table.value, table.fold
            yield Task(path.stem, *(column.to_numpy() for column in columns))


def _some_of(groups, seed):
    """Fold 1 for a random share of the groups."""
    labels = np.unique(groups, return_inverse=True)[1]
    return (np.random.default_rng(seed).random(labels.max() + 1) < HELD_OUT)[labels].astype(int)


def heaton(folder, name="satellite"):
    table = pd.read_csv(folder / f"heaton_{name}.csv.gz")
    columns = table[["lon", "lat"]], table.value, table.is_test
    return Task(f"Heaton {name}", *(column.to_numpy() for column in columns))


def baja(folder, seed=0):
    """The file lists the soundings in the ships' order. A jump of 0.2° starts a new track."""
    table = pd.read_csv(folder / "baja_bathymetry.csv.gz")
    points = table[["longitude", "latitude"]].to_numpy()
    tracks = np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=0), axis=1) > 0.2)
    values = table.bathymetry_m.to_numpy(float)
    return Task("Baja, tracks held out", points, values, _some_of(tracks, seed), 4326)


def argo(folder, seed=0, value="temp100"):
    table = pd.read_csv(folder / "argo2016.csv.gz")
    points = table[["lon", "lat"]].to_numpy()
    blocks = points[:, 0] % 360 // 10 * 100 + points[:, 1] // 10
    folds = _some_of(blocks, seed)
    return Task("Argo, 10° blocks held out", points, table[value].to_numpy(), folds, 4326)
