"""Kriging: from points to a georeferenced prediction and variance map."""

import lazy_loader

__version__ = "0.1.0"

# The names are in __init__.pyi. Each loads on first use, so that `kriging --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
