import numpy as np
import oracle
import pandas as pd
import pytest
import shapely
import xarray as xr
from numpy.testing import assert_allclose
from strategies import layout

import kriging as kg
from kriging.cli import main
from kriging.solvers.system import System

KERNEL = kg.Exponential(1, 30) + kg.Nugget(0.1)
STATIONS, DAYS = layout("uniform", 30, 0), pd.date_range("2020-01-30", periods=4)
TABLE = pd.concat(
    pd.DataFrame(STATIONS, columns=["x", "y"]).assign(
        date=day, rain=np.exp(oracle.draw(KERNEL, STATIONS, k))
    )
    for k, day in enumerate(DAYS)
).sample(frac=1, random_state=0, ignore_index=True)
GAPPY = TABLE[(TABLE.date != DAYS[1]) | (TABLE.x < 70)]


@pytest.mark.parametrize(
    ("model", "layers"),
    [
        ({"kernel": KERNEL, "trend": "linear"}, {"mask": shapely.box(0, 0, 60, 90)}),
        ({"kernel": KERNEL, "transform": "boxcox(0.3)"}, {"quantiles": 0.9, "exceeds": 1}),
        ({"kernel": KERNEL, "neighbors": 8}, {}),
        ({"kernel": "Exponential()"}, {"chunks": 6}),
        ({"kernel": KERNEL}, {"block": 5}),
    ],
)
def test_each_date_is_its_own_map(model, layers):
    cube = kg.krige(GAPPY, "rain", by="date", resolution=10, **model, **layers)
    assert cube.prediction.dims == ("date", "y", "x")
    assert cube.indexes["date"].equals(DAYS)
    for day, rows in GAPPY.groupby("date"):
        expected = kg.krige(rows, "rain", like=cube, **model, **layers)
        assert_allclose(cube.sel(date=day).to_dataarray(), expected.to_dataarray(), atol=1e-9)
        assert expected.attrs["kernel"] in cube.model.sel(date=day).item()


@pytest.mark.parametrize("kind", [int, float, str, "category"])
def test_any_labels_serve(kind):
    table = TABLE.assign(day=TABLE.date.dt.day.astype(kind)).set_index("date")
    cube = kg.krige(table, "rain", by="day", resolution=25, kernel=KERNEL)
    assert cube.day.astype(float).values.tolist() == [1, 2, 30, 31]


def test_the_same_stations_share_one_factor(monkeypatch):
    factored, factor = [], System.__init__
    monkeypatch.setattr(System, "__init__", lambda *args: factored.append(1) or factor(*args))
    kg.krige(GAPPY, "rain", by="date", resolution=10, kernel=KERNEL)
    assert len(factored) == 2


def test_each_column_gets_a_model_of_its_own_and_its_gaps_are_noted(meuse):
    both = kg.krige(meuse, ["zinc", "om"], resolution=200)
    for name in "zinc", "om":
        assert_allclose(
            both.sel(variable=name).to_dataarray(), kg.krige(meuse, name, like=both).to_dataarray()
        )
    assert "Left out 2 rows" in both.notes.sel(variable="om").item()


def test_the_command_writes_a_cube(tmp_path):
    TABLE.to_csv(tmp_path / "rain.csv", index=False)
    job = f"grid {tmp_path}/rain.csv --value rain --by date --resolution 10 -o {tmp_path}/rain.nc"
    assert main([*job.split(), "--kernel", repr(KERNEL)]) == 0
    with xr.open_dataset(tmp_path / "rain.nc") as stored:
        assert stored.indexes["date"].equals(DAYS)
        expected = kg.krige(TABLE, "rain", by="date", resolution=10, kernel=KERNEL)
        assert_allclose(stored.prediction, expected.prediction)


def test_an_error_names_its_date():
    dry = TABLE.assign(rain=TABLE.rain.where(TABLE.date != DAYS[0], 0) ** 2)
    with pytest.raises(kg.KrigingError, match=r"For date '2020-01-30.*above 0"):
        kg.krige(dry, "rain", by="date", transform="log")


def test_a_dry_day_is_a_flat_map():
    dry = TABLE.assign(rain=TABLE.rain.where(TABLE.date != DAYS[0], 0))
    maps = kg.krige(dry, "rain", by="date", kernel="Exponential()", resolution=10)
    assert abs(maps.isel(date=0).to_dataarray()).max() < 1e-12 < maps.variance[1].min()
    assert "all the same" in maps.notes[0].item()
