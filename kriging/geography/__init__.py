"""Tables, coordinate systems and grids. Nothing here knows statistics."""
