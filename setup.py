"""Compiles the core once for each instruction set. Metadata is in pyproject.toml."""

import os
import sysconfig
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

# No -march=native and no fast-math: the variant is chosen at import, and fast-math would
# change the floating-point mode of the whole process.
FLAGS = [
    "-O3",
    "-g0",
    "-fno-math-errno",
    "-ffp-contract=fast",
    "-fno-wrapv",
    "-Wno-unused-function",
]
LINK_FLAGS = ["-static"] if os.name == "nt" else []  # MinGW's own libraries
VARIANTS = {"baseline": []}
CHECKED = bool(os.environ.get("KRIGING_SANITIZE"))  # see `make sanitize`
if CHECKED:  # this build stays on its machine
    VARIANTS["baseline"] = ["-g1", "-fsanitize=address", "-march=native"]
    LINK_FLAGS += ["-fsanitize=address"]
elif sysconfig.get_platform().endswith("x86_64"):
    VARIANTS["avx2"] = ["-mavx2", "-mfma"]
    VARIANTS["avx512"] = [*VARIANTS["avx2"], "-mavx512f", "-mavx512dq", "-mavx512vl"]

extensions = [
    Extension(
        f"kriging.core.{name}" if name == "baseline" else f"kriging.core.variants.{name}",
        [f"src_ext/{name}.pyx"],
        include_dirs=["src_ext"],
        depends=glob("src_ext/**/*.pxi", recursive=True) + glob("src_ext/*/*.h"),
        extra_compile_args=FLAGS + flags,
        extra_link_args=LINK_FLAGS,
    )
    for name, flags in VARIANTS.items()
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "cpow": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
