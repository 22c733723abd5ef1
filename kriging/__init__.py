"""Kriging: from points to a georeferenced prediction and variance map."""

from importlib.machinery import PathFinder

__version__ = "0.1.0"

if PathFinder.find_spec("baseline", [f"{__path__[0]}/core"]) is None:
    raise ImportError(
        "kriging's compiled core is not built for this Python. In the checkout, run `make build` "
        "and use .venv/bin/python, or run `pip install -e .` in your own environment. After "
        "`pip install .`, start Python outside the checkout."
    )

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that `kriging --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
