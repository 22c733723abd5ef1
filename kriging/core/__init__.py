"""The compiled core, in the fastest variant that the processor runs.

Set KRIGING_SIMD to baseline, avx2 or avx512 before import to choose another.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

try:
    _baseline = import_module("kriging.core.baseline")
except ModuleNotFoundError as error:
    if error.name != "kriging.core.baseline":
        raise
    raise ImportError(
        "kriging's compiled core is not built for this Python. In the checkout, run `make build` "
        "and use .venv/bin/python, or run `pip install -e .` in your own environment. After "
        "`pip install .`, start Python outside the checkout."
    ) from None

INSTRUCTION_SETS: list[str] = _baseline.instruction_sets()

if TYPE_CHECKING:
    from . import baseline as native
else:
    _name = os.environ.get("KRIGING_SIMD") or INSTRUCTION_SETS[-1]
    if _name not in INSTRUCTION_SETS:
        raise ImportError(f"KRIGING_SIMD is {_name!r}, but this processor runs {INSTRUCTION_SETS}.")
    native = import_module(f"kriging.core.{_name}")

__all__ = ["INSTRUCTION_SETS", "native"]
