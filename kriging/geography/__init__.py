"""Coordinate systems, grids, masks and the time axis. Nothing here knows tables or statistics."""
