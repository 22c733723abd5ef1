import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kriging as kg

FOLDER = Path(__file__).parents[1] / "reference"
CASES = json.loads((FOLDER / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_matches_gstat(case, every_variant):
    samples = pd.read_csv(FOLDER / case["samples"])
    options = {key: case[key] for key in case.keys() - {"name", "samples", "targets"}}
    if "neighbors" in options:
        options["neighbors"] = kg.Neighborhood(**options["neighbors"])
    model = kg.fit(samples, "value", z="z" if "z" in samples else None, **options)
    expected = pd.read_csv(FOLDER / f"{case['name']}.csv", skip_blank_lines=False)
    assert_allclose(model.predict(FOLDER / case["targets"]), expected, rtol=0, atol=1e-10)
