"""How much of the error of a survey with level errors goes, with labels and without.

    python -m benchmarks.lines [--seeds N]

Each figure is an RMSE of the map over that of a plain Matérn. The mean of the lines' offsets cannot
be told from the field's level, so the figures are also given with each map's mean error taken away.
"""

import argparse

import numpy as np
import pandas as pd

import kriging as kg

SIDE = 12_000
OFFSET = 5.0
NOISE = 2.0


def field(x, y):
    return 1000 + 25 * np.sin(x / 2500) * np.cos(y / 3000) + y / 600


def survey(seed):
    """Points, values and labels of 14 lines at random spacings, and of 5 tie lines."""
    rng = np.random.default_rng(seed)
    along = np.linspace(0, SIDE, 30)
    lines = [np.c_[x + along / 200, along] for x in rng.uniform(0, SIDE, 14)]
    across = np.linspace(0, SIDE, 25)
    lines += [np.c_[across, np.full(25, y)] for y in np.linspace(1000, SIDE - 1000, 5)]
    points = np.concatenate(lines)
    labels = np.repeat(np.arange(len(lines)), list(map(len, lines)))
    errors = rng.normal(0, OFFSET, len(lines))[labels] + rng.normal(0, NOISE, len(points))
    return points, field(*points.T) + errors, labels


def errors_of(model):
    """The map's RMSE, and the same about its mean error."""
    surface = model.grid(SIDE / 100)
    errors = surface.prediction.values - field(*np.meshgrid(surface.x, surface.y))
    return np.array([np.sqrt(np.mean(errors**2)), errors.std()])


def ratios(seed):
    points, values, labels = survey(seed)
    plain = errors_of(kg.fit(points, values, kernel="Matern() + Nugget()"))
    row = {}
    for name, groups in {"labels": labels, "found": "auto", "no groups": None}.items():
        whole, centred = errors_of(kg.fit(points, values, groups=groups)) / plain
        row |= {name: whole, f"{name}, centred": centred}
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    table = pd.DataFrame([ratios(seed) for seed in range(parser.parse_args().seeds)])
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
