"""One note tells of the areas of which only a part has a prediction."""

import re

import geopandas as gpd
import numpy as np
import pytest
import shapely
import xarray as xr
from strategies import layout

import kriging as kg
from kriging.notes import collecting_notes
from kriging.posterior.areas import means
from kriging.posterior.areas.coverage import note_partial_areas

SAMPLES = layout("uniform", 60, 0)
# The raster ends at x = 100 and y = 100. So all, half, 3% and none of these have a prediction.
CORNERS = (10, 40), (90, 40), (96.5, 96.5), (120, 40)
BOXES = gpd.GeoSeries([shapely.box(x, y, x + 20, y + 20) for x, y in CORNERS])


@pytest.fixture(scope="module")
def model():
    axis = np.arange(0.1, 100, 0.2)
    height = xr.DataArray(np.add.outer(axis, axis), {"y": axis, "x": axis})
    values = np.sin(SAMPLES[:, 0] / 9)
    return kg.fit(SAMPLES, values, kernel=kg.Exponential(1, 3), covariates={"height": height})


def notes_on_areas(result):
    return [note for note in kg.notes_of(result) if "over the rest" in note]


@pytest.mark.parametrize("numbers_at_once", [100, 1 << 20])
def test_one_note_names_the_polygons_and_the_smallest_share(monkeypatch, model, numbers_at_once):
    monkeypatch.setattr(means, "_NUMBERS_AT_ONCE", numbers_at_once)
    (note,) = notes_on_areas(model.predict(BOXES))
    assert "2 areas (rows 2, 1)" in note
    assert int(re.search(r"about (\d+)%", note)[1]) == pytest.approx(3, abs=1)
    assert not notes_on_areas(model.predict(BOXES[:1]))


def test_a_narrow_part_that_has_a_prediction_is_found(model):
    strip = gpd.GeoSeries([shapely.box(99, 40, 119, 60)])
    result = model.predict(strip)
    fine = float(model.grid(0.1, bounds=(99, 40, 100, 60)).prediction.mean())
    assert result.prediction.item() == pytest.approx(fine, abs=0.2 * result.variance.item() ** 0.5)
    assert len(notes_on_areas(result)) == 1


@pytest.mark.parametrize("chunks", [None, 2])
def test_the_chunks_of_a_grid_share_one_note(model, chunks):
    blocks = model.grid(25, bounds=(0, 0, 100, 100), block=40, chunks=chunks).compute()
    assert len(notes_on_areas(blocks)) == 1


def test_the_note_stays_short_and_takes_the_rows_labels():
    with collecting_notes() as notes:
        note_partial_areas(
            np.r_[np.nan, 0.96, np.linspace(0.9, 0.001, 24)], "abcdefghijklmnopqrstuvwxyz"
        )
    assert notes == {
        "Parts of 24 areas (rows 'z', 'y', 'x', 'w', 'v' and 19 more) have no prediction. Their "
        "means are over the rest, which is least for the first: under 1% of it."
    }
