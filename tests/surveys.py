"""Simulated surveys along lines. Each layout gives the points and the number of each one's line."""

import numpy as np


def _joined(lines):
    return np.concatenate(lines), np.repeat(np.arange(len(lines)), list(map(len, lines)))


def flight_lines(seed=0, count=10, length=36, ties=3, jitter=0.0):
    """Lines to the north and ties to the east in a square of 100, with a `jitter` in steps."""
    rng = np.random.default_rng(seed)
    step = 100 / length
    lines = []
    for number in range(count + ties):
        along = step * (np.arange(length) + rng.random())
        if number < count:
            line = np.c_[np.full(length, (number + 0.5) * 100 / count), along]
        else:
            line = np.c_[along, np.full(length, (number - count + 0.5) * 100 / ties)]
        lines.append(line + rng.normal(0, jitter * step, line.shape))
    return _joined(lines)


def crossing_tracks(seed=0, count=12):
    """Straight tracks in any direction, each with a step of its own."""
    rng = np.random.default_rng(seed)
    lines = []
    for _ in range(count):
        angle = rng.uniform(0, np.pi)
        along = np.arange(-150, 150, rng.uniform(1, 2))
        line = rng.uniform(20, 80, 2) + np.outer(along, [np.cos(angle), np.sin(angle)])
        lines.append(line[(np.abs(line - 50) < 50).all(axis=1)])
    return _joined(lines)


def surface(points):
    """A smooth field, with a standard deviation of about 6."""
    x, y = np.transpose(points)
    return 100 + 10 * np.sin(x / 21) * np.cos(y / 25) + y / 10


def readings(points, lines, seed=0, offset=4.0, drift=0.0):
    """The surface plus noise and the lines' errors; and the offsets, which have a mean of 0."""
    rng = np.random.default_rng(seed)
    offsets = rng.normal(0, offset, lines.max() + 1)
    offsets -= offsets.mean()
    along = points.sum(axis=1)
    along -= (np.bincount(lines, along) / np.bincount(lines))[lines]
    errors = offsets[lines] + rng.normal(0, drift, len(offsets))[lines] * along / 100
    return surface(points) + errors + rng.normal(0, 0.5, len(lines)), offsets
