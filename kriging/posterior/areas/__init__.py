"""The means of blocks and polygons, with their variance, quantiles and draws."""
