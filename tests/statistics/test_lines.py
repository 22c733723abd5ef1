"""Finding lines from the samples' places."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from surveys import crossing_tracks, flight_lines

import kriging as kg
from kriging.statistics.lines import find_lines


def lines_of(points):
    model = kg.fit(points, np.arange(len(points)), kernel="Exponential(1, 1) + Nugget(1)")
    return find_lines(model.fitted.input_data.training, 1)


def lattice(ratio=1.0, jitter=0.0, share=1.0):
    rng = np.random.default_rng(0)
    points = np.reshape(np.meshgrid(ratio * np.arange(36), np.arange(36)), (2, -1)).T
    return (points + rng.normal(0, jitter, points.shape))[rng.random(len(points)) < share]


def to_and_fro():
    """Six passes that are joined by half circles."""
    angles = np.linspace(0, np.pi, 12)[1:-1]
    parts = []
    for row in range(6):
        sign = (-1) ** row
        parts.append(np.c_[np.full(81, 7.0 * row), sign * np.arange(-40, 41)])
        parts.append(
            np.c_[7 * row + 3.5 - 3.5 * np.cos(angles), sign * (40 + 3.5 * np.sin(angles))]
        )
    return np.concatenate(parts), np.repeat(np.arange(6), 91)


SURVEYS = {
    "flight lines": flight_lines(),
    "jittered": flight_lines(length=100, jitter=0.05),
    "dense and jittered": flight_lines(count=4, length=300, ties=0, jitter=0.3),
    "tracks": crossing_tracks(),
    "to and fro": to_and_fro(),
}


@pytest.mark.parametrize("name", SURVEYS)
def test_lines_are_found_whole_and_apart(name):
    points, truth = SURVEYS[name]
    lines = lines_of(points)
    shared = pd.crosstab(lines[lines >= 0], truth[lines >= 0]).to_numpy()
    assert shared.max(axis=1).sum() > 0.9 * len(points)
    assert shared.max(axis=0).sum() > 0.75 * len(points)


OTHERS = {
    "few": np.random.default_rng(0).random((40, 2)),
    "scattered": np.random.default_rng(0).random((3000, 2)),
    "grid": lattice(),
    "oblong cells": lattice(ratio=2),
    "jittered grid": lattice(jitter=0.15),
    "grid with gaps": lattice(share=0.6),
    "sparse grid": lattice(share=0.15),
    "one line": np.outer(np.arange(100), [1, 2]),
    "one coordinate": np.arange(100.0),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_layouts_have_no_lines(name):
    assert lines_of(OTHERS[name]) is None


def test_a_place_that_two_lines_share_belongs_to_neither():
    points, _ = flight_lines()
    lines = lines_of(np.vstack([points, points[5]]))
    assert_array_equal(np.flatnonzero(lines < 0), [5, len(points)])


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([1e-3, 0.3048, 1000.0]), st.floats(-1e3, 1e3))
def test_lines_do_not_depend_on_the_order_the_unit_or_the_origin(seed, unit, origin):
    points, _ = crossing_tracks(seed)
    order = np.random.default_rng(seed).permutation(len(points))
    assert_array_equal(lines_of(unit * (points[order] + origin)), lines_of(points)[order])
