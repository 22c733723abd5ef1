"""No result replaces a file that it was made from."""

import shutil

import pytest

import kriging as kg

KERNEL = "Spherical(130000, 900) + Nugget(20000)"


def river():
    return kg.fit(kg.datasets.meuse(), "zinc", kernel=KERNEL, covariates={"river": "r.tif"})


def plain():
    return kg.fit("p.gpkg", "zinc", kernel=KERNEL)


def cokriged():
    kernel = "Coregion([[1, 0.5], [0.5, 1]]) * Spherical(1, 900)"
    return kg.fit(kg.datasets.meuse(), "zinc", kernel=kernel, secondary={"lead": "p.gpkg"})


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (lambda: river().grid(200).variance ** 0.5, "r.tif"),
        (lambda: river().grid(200).prediction[::2].where(lambda cells: cells > 0), "r.tif"),
        (lambda: river().simulate(200, n=2), "r.tif"),
        (lambda: river().simulate(200, n=2).mean("realization"), "r.tif"),
        (lambda: plain().simulate(like="r.tif"), "r.tif"),
        (lambda: plain().grid(like=river().grid(200)), "r.tif"),
        (lambda: plain().samples, "p.gpkg"),
        (lambda: plain().cross_validate().table, "p.gpkg"),
        (lambda: plain().suggest("o.gpkg", n=1), "o.gpkg"),
        (lambda: plain().suggest("o.gpkg", n=1), "p.gpkg"),
        (lambda: kg.bands(plain().grid(200, mask="o.gpkg")), "o.gpkg"),
        (lambda: cokriged().predict(kg.datasets.meuse()), "p.gpkg"),
    ],
)
def test_an_input_is_never_replaced(data, tmp_path, monkeypatch, make, path):
    monkeypatch.chdir(tmp_path)
    for name, copy in (
        ("meuse_river.tif", "r.tif"),
        ("meuse.gpkg", "p.gpkg"),
        ("meuse_outline.gpkg", "o.gpkg"),
    ):
        shutil.copy(data / name, copy)
    before = (tmp_path / path).read_bytes()
    with pytest.raises(kg.KrigingError, match="overwrite the input"):
        kg.write(make(), path)
    assert (tmp_path / path).read_bytes() == before
