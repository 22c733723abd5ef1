"""The compiled core, in the fastest variant that the processor runs.

Set KRIGING_SIMD to baseline, avx2 or avx512 before import to choose another.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING


def _module(name: str) -> str:
    return f"kriging.core.{'variants.' * (name != 'baseline')}{name}"


def variant(name: str) -> ModuleType:
    return import_module(_module(name))


# Those that this processor runs, and that were built.
INSTRUCTION_SETS = [
    own for own in variant("baseline").instruction_sets() if find_spec(_module(own))
]

if TYPE_CHECKING:
    from . import baseline as native
else:
    _name = os.environ.get("KRIGING_SIMD") or INSTRUCTION_SETS[-1]
    if _name not in INSTRUCTION_SETS:
        raise ImportError(f"KRIGING_SIMD is {_name!r}, but this processor runs {INSTRUCTION_SETS}.")
    native = variant(_name)

__all__ = ["INSTRUCTION_SETS", "native"]
