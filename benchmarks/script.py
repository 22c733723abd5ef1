"""From a CSV to a GeoTIFF, as a user of boitata would script it."""

import sys

import boitata as bt
import numpy as np
import pandas as pd
import rasterio

if __name__ == "__main__":
    source, output, side, neighbours = *sys.argv[1:3], *map(int, sys.argv[3:])
    table = pd.read_csv(source)
    step = 1000 / side
    centres = (np.arange(side) + 0.5) * step
    cells = np.reshape(np.meshgrid(centres, centres[::-1]), (2, -1)).T
    variogram = bt.Variogram([bt.Structure("exponential", 1, 450)], nugget=0.1)
    model = bt.OrdinaryKriging(variogram, bt.Search(1e6, max_samples=neighbours))
    model = model.fit(table[["x", "y"]].to_numpy(), table["value"].to_numpy())
    bands = np.reshape(model.predict(cells, return_variance=True), (2, side, side))
    transform = rasterio.Affine(step, 0, 0, 0, -step, 1000)
    with rasterio.open(
        output, "w", "COG", side, side, 2, None, transform, "float64", compress="deflate"
    ) as file:
        file.write(bands)
