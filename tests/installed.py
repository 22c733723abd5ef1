"""Runs the main job with an installed copy of the package, in a folder of its own."""

import os
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import rasterio

import kriging as kg


def main():
    assert Path(__file__).resolve().parents[1] / "kriging" not in Path(kg.__file__).parents
    for name in "py.typed", "__init__.pyi", "core/baseline.pyi":
        assert (files("kriging") / name).is_file()
    points = kg.datasets.meuse()
    points.to_file("meuse.gpkg")
    job = "grid meuse.gpkg --value zinc --resolution 40 -o zinc.tif --report zinc.html"
    subprocess.run(
        [Path(sys.executable).with_name("kriging") if os.name != "nt" else "kriging", *job.split()],
        check=True,
    )
    with rasterio.open("zinc.tif") as raster:
        assert (raster.read() == kg.krige(points, "zinc", resolution=40).to_dataarray()).all()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        main()
