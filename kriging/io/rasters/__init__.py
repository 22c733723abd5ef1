"""Rasters as inputs: files that GDAL or xarray reads, and DataArrays."""

from .covariates import Categories, Raster, as_levels, split_covariates, with_rasters_frozen

__all__ = ["Categories", "Raster", "as_levels", "split_covariates", "with_rasters_frozen"]
