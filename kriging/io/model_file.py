"""The file of a saved model: a checked header, and arrays. See docs/saved-models.md."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..arrays import Floats
from ..core.memory import require_memory
from ..errors import KrigingError

FORMAT, VERSION = "kriging-model", 2
_HEADER = "model.json"
_DAMAGE = ValueError, TypeError, LookupError, EOFError, MemoryError, RuntimeError, OSError

Name = str | int | float | bool
# A kernel, trend, transform and noise, and their CRPS, RMSE and coverage.
Candidate = tuple[
    str, str | float, str | None, float | None, float | None, float | None, float | None
]


class RasterEntry(Struct, omit_defaults=True):
    categorical: bool
    path: str | None = None
    steps: tuple[float, float] = (0, 0)
    crs: str | None = None


class CovariateEntry(Struct, omit_defaults=True):
    name: Name
    classes: list[Name] | None = None
    raster: RasterEntry | None = None


class Columns(Struct):
    x: Name | None
    y: Name | None
    z: Name | None
    time: Name | None
    dated: bool


class ModelEntry(Struct):
    label: str
    value: str
    crs: str | None
    columns: Columns
    kernel: str
    trend: str | float
    transform: str | list[str | None] | None
    noise: str | float | None
    neighbors: str
    likelihood: str
    missing: list[str | float] | None
    censored: str | None
    covariates: list[CovariateEntry]
    secondary: list[str]
    notes: list[str]
    candidates: list[Candidate]
    distances: str = "raw"  # which is how the models of version 1 measured


class IndicatorsEntry(Struct):
    value: str
    classes: list[Name]


class _Stamp(Struct):
    format: str
    version: int


class Header(_Stamp, omit_defaults=True):
    models: Annotated[list[ModelEntry], Meta(min_length=1)]
    indicators: IndicatorsEntry | None = None


class NewerFileError(KrigingError):
    pass


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else [repr(value)]


def write_file(path: Path, header: Header, arrays: Mapping[str, Any]) -> None:
    text = msgspec.json.format(msgspec.json.encode(header, enc_hook=_plain), indent=1)
    try:
        whole = msgspec.json.decode(text, type=Header) == header
    except msgspec.ValidationError:
        whole = False
    if not whole:
        raise KrigingError("Only names and classes that are text or numbers can be saved.")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_HEADER, text)
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)


class ModelFile:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        size = sum(member.file_size for member in archive.infolist())
        require_memory(10.0 * size, "It", "Use a larger machine.")
        self.archive, text = archive, archive.read(_HEADER)
        stamp = msgspec.json.decode(text, type=_Stamp)
        if stamp.format != FORMAT or stamp.version < 1:
            raise ValueError(f"it is version {stamp.version} of {stamp.format!r}")
        if stamp.version > VERSION:
            raise NewerFileError(
                f"is in version {stamp.version} of the format, and this release reads up to "
                f"version {VERSION}. Upgrade the package."
            )
        self.header = msgspec.json.decode(text, type=Header)

    def array(self, name: str, kind: type, shape: tuple[int | None, ...]) -> Any:
        with self.archive.open(f"{name}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # to the end, where the checksum is compared
        if any(want not in (None, own) for want, own in zip(shape, values.shape, strict=True)):
            raise ValueError(f"{name} has shape {values.shape}")
        return values.astype(kind, casting="same_kind")

    def numbers(self, name: str, shape: tuple[int | None, ...]) -> Floats:
        values = self.array(name, float, shape)
        if values.size == 0 or not (np.abs(values) < 1e200).all():
            raise ValueError(f"{name} is empty or not finite")
        return values


@contextmanager
def opened(path: Path, name: str) -> Iterator[ModelFile]:
    """Whatever goes wrong while the file is in use becomes one clear error."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield ModelFile(archive)
    except NewerFileError as error:
        raise KrigingError(f"{name!r} {error}") from None
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error, msgspec.MsgspecError) as error:
        raise KrigingError(
            f"{name!r} is damaged, or is no saved model ({str(error).rstrip('.')[:200]}). Fit and "
            "save the model again."
        ) from None
