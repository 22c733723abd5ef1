"""The compiled core, in the fastest variant that the processor runs.

Set KRIGING_SIMD to baseline, avx2 or avx512 before import to choose another.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING


def _module(name: str) -> str:
    if name == "baseline":
        return "kriging.core.baseline"
    return f"kriging.core.variants.{name}"


def variant(name: str) -> ModuleType:
    """The build of the core for the instruction set `name`, one of `INSTRUCTION_SETS`."""
    return import_module(_module(name))


# Those that this processor runs, and that were built.
INSTRUCTION_SETS = [
    name for name in variant("baseline").instruction_sets() if find_spec(_module(name))
]

if TYPE_CHECKING:
    from . import baseline as native
else:
    _name = os.environ.get("KRIGING_SIMD") or INSTRUCTION_SETS[-1]
    if _name not in INSTRUCTION_SETS:
        raise ImportError(f"KRIGING_SIMD is {_name!r}, but this processor runs {INSTRUCTION_SETS}.")
    native = variant(_name)

__all__ = ["INSTRUCTION_SETS", "native"]
