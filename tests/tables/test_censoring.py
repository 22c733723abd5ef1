"""The limits of entries such as <0.05 reach the observations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import kriging as kg
from kriging.tables.censoring import ABOVE, BELOW, MEASURED
from kriging.tables.locations import Layout, locate
from kriging.tables.observations import observe
from kriging.tables.read_options import ReadOptions

TABLE = pd.DataFrame({"x": range(5), "y": 1, "v": ["3", "ND<0,5", None, "≥ 90", "<2"]})


def observed(choice):
    read_options = ReadOptions.of(censored=choice)
    locations = locate(TABLE, Layout(), None, "the samples", read_options)
    return observe(locations, "v", 0, [], {}, read_options, takes_limits=True)


@pytest.mark.parametrize(("choice", "share"), [("half", 0.5), ("limit", 1), ("zero", 0)])
def test_a_substitute_counts_as_measured(choice, share):
    samples = observed(choice)
    assert_array_equal(samples.values, [3, 0.5 * share, 90, 2 * share])
    assert samples.censoring is None


def test_without_a_substitute_each_limit_keeps_its_side():
    samples = observed("model")
    assert_array_equal(samples.values, [3, 0.5, 90, 2])
    assert_array_equal(samples.censoring.limits, [np.nan, 0.5, 90, 2])
    assert_array_equal(samples.censoring.sides, [MEASURED, BELOW, ABOVE, BELOW])


def test_omitted_limits_leave_only_the_measured_rows():
    assert_array_equal(observed("omit").values, [3])


def test_a_secondary_variable_notes_its_substitutes_and_not_its_gaps():
    table = kg.datasets.meuse()[:40].astype({"lead": object})
    table.loc[[0, 1], "lead"] = ["<50", None]
    notes = kg.fit(table, "zinc", secondary="lead", censored="half").notes
    assert notes[:2] == (
        "Took the 1 entries such as '<50' in 'lead' as half their limit.",
        "Cokriged with 39 samples of 'lead'.",
    )
