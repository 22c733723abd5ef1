"""The compiled core, in the fastest variant that the processor runs.

Set KRIGING_SIMD to baseline, avx2 or avx512 before import to choose another.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

_baseline = import_module("kriging.core.baseline")

# Those that this processor runs, and that were built.
INSTRUCTION_SETS = [own for own in _baseline.instruction_sets() if find_spec(f"kriging.core.{own}")]

if TYPE_CHECKING:
    from . import baseline as native
else:
    _name = os.environ.get("KRIGING_SIMD") or INSTRUCTION_SETS[-1]
    if _name not in INSTRUCTION_SETS:
        raise ImportError(f"KRIGING_SIMD is {_name!r}, but this processor runs {INSTRUCTION_SETS}.")
    native = import_module(f"kriging.core.{_name}")

__all__ = ["INSTRUCTION_SETS", "native"]
