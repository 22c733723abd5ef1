"""What every output format promises. The tests find the formats in the table themselves."""

import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rioxarray  # noqa: F401
import xarray as xr
from numpy.testing import assert_allclose

import kriging as kg
from kriging.io import writers
from kriging.io.formats import FORMAT_BY_SUFFIX, FORMATS, PICTURE_SUFFIXES, TABLE_SUFFIXES
from kriging.io.inputs import inputs_of, with_inputs
from kriging.io.rasters import Raster
from kriging.io.rasters.array_files import is_array_file
from kriging.io.result_notes import NoteLog, with_notes

RASTER_SUFFIXES = [suffix for suffix, entry in FORMAT_BY_SUFFIX.items() if entry.kind == "raster"]

# A format must hold all that a result has, unless it is listed here.
WITHOUT_CRS = {".csv"}
WITHOUT_NOTES = {".asc"}

every_suffix = pytest.mark.parametrize("suffix", FORMAT_BY_SUFFIX)


@pytest.fixture
def result(zinc, meuse, suffix):
    """A result that suits the suffix."""
    if suffix in TABLE_SUFFIXES:
        return zinc.annotate(meuse)
    return zinc.grid(40, mask="hull")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_writer_is_in_the_table_and_no_suffix_is_claimed_twice():
    defined = set()
    for module in pkgutil.iter_modules(writers.__path__, f"{writers.__name__}."):
        names = vars(import_module(module.name))
        defined |= {names[name] for name in names if name.startswith("write_")}
    assert defined <= {pkgutil.resolve_name(entry.writer) for entry in FORMATS}
    assert len(FORMAT_BY_SUFFIX) == sum(len(entry.suffixes) for entry in FORMATS)


def test_the_table_loads_no_library():
    code = "import sys, kriging.io.formats; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "xarray", "rasterio", "pyogrio"} & set(loaded)


@every_suffix
def test_the_docs_describe_it(suffix):
    page = Path(__file__).parents[2] / "docs" / "writing.md"
    rows = [line for line in page.read_text("utf-8").splitlines() if line.startswith("| `")]
    assert any(f"`{suffix}`" in row.split("|")[1] for row in rows)


@pytest.mark.parametrize("suffix", RASTER_SUFFIXES)
def test_a_raster_keeps_its_values_places_and_crs(result, tmp_path, suffix):
    kg.write(result.prediction, tmp_path / f"a{suffix}")
    raster = Raster.of("a", tmp_path / f"a{suffix}")
    assert_allclose(raster.whole(), result.prediction, rtol=1e-7)  # GDAL reads text as float32
    assert_allclose(raster.grid.x, result.x)
    assert_allclose(raster.grid.y, result.y)
    assert suffix in WITHOUT_CRS or raster.grid.crs.to_epsg() == 28992


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_table_keeps_its_values_places_and_crs(result, tmp_path, suffix):
    kg.write(result, tmp_path / f"a{suffix}")
    table = kg.read(tmp_path / f"a{suffix}")
    assert_allclose(table[["zinc", "prediction"]], result[["zinc", "prediction"]], rtol=1e-12)
    if suffix in WITHOUT_CRS:
        coordinates = table[["x", "y"]]
    else:
        coordinates = table.to_crs(result.crs).get_coordinates()
    assert_allclose(coordinates, result.get_coordinates(), rtol=0, atol=0.01)


@pytest.mark.parametrize("suffix", PICTURE_SUFFIXES)
def test_a_picture_is_of_the_kind_that_its_suffix_names(result, tmp_path, suffix):
    kg.write(result, tmp_path / f"a{suffix}")
    assert suffix[1:].encode() in (tmp_path / f"a{suffix}").read_bytes()[:200].lower()


def stored_notes(path):
    if is_array_file(path):
        with xr.open_dataset(path) as file:
            return file.attrs["notes"]
    with rasterio.open(path) as file:
        return file.tags()["notes"]


@pytest.fixture
def lazy(zinc):
    """A grid that has inputs, one note from the start, and one once its chunks are computed."""
    log = NoteLog()

    def noting(cells):
        log.add({"Later."})
        return cells

    surface = zinc.grid(200).chunk(8)
    surface["prediction"].data = surface.prediction.data.map_blocks(noting, meta=np.empty((0, 0)))
    return with_inputs(with_notes(surface, ["First."], log), inputs_of(__file__))


@pytest.mark.parametrize("suffix", sorted(set(RASTER_SUFFIXES) - WITHOUT_NOTES))
def test_a_raster_holds_the_notes_of_a_lazy_grids_chunks(lazy, tmp_path, suffix):
    assert kg.notes_of(lazy) == ("First.",)
    kg.write(lazy, tmp_path / f"a{suffix}")
    assert stored_notes(tmp_path / f"a{suffix}") == "First. Later."
    kg.write(lazy.prediction, tmp_path / f"b{suffix}")
    assert stored_notes(tmp_path / f"b{suffix}") == "First. Later."


def test_the_libraries_own_writers_pass_over_the_private_marks(lazy, tmp_path):
    lazy.to_netcdf(tmp_path / "a.nc")
    lazy.to_zarr(tmp_path / "a.zarr", zarr_format=2)
    lazy.rio.to_raster(tmp_path / "a.tif")
    lazy.prediction.rio.to_raster(tmp_path / "b.tif")
    assert not any(b"kriging_" in content for content in contents(tmp_path).values())


@every_suffix
def test_it_holds_no_private_mark_and_never_replaces_an_input(result, tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    kg.write(with_inputs(with_notes(result, ["A note."]), inputs_of(__file__)), path)
    before = contents(tmp_path)
    assert not any(b"kriging_" in content for content in before.values())
    with pytest.raises(kg.KrigingError, match="overwrite the input"):
        kg.write(with_inputs(result, inputs_of(path)), path)
    assert contents(tmp_path) == before


@every_suffix
def test_a_full_disk_leaves_the_old_file_whole(result, tmp_path, suffix):
    resource = pytest.importorskip("resource")
    path = tmp_path / f"a{suffix}"
    kg.write(result, path)
    before = contents(tmp_path)
    size = max(map(len, before.values()))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for share in 0.02, 0.5, 0.95:
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * size), limits[1]))
        try:
            with pytest.raises(kg.KrigingError, match="Cannot write"):
                kg.write(result, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert contents(tmp_path) == before


def test_a_link_to_another_kind_of_file_is_refused(meuse, tmp_path):
    (tmp_path / "a.csv").symlink_to(tmp_path / "notes.txt")
    with pytest.raises(kg.KrigingError, match="another kind of file"):
        kg.write(meuse, tmp_path / "a.csv")
