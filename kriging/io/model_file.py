"""The file of a saved model: a ZIP archive of a checked header and of arrays."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..core.memory import require_memory
from ..errors import KrigingError
from .model_header import Header, NewerFileError, decode_header

_HEADER = "model.json"
_DAMAGE = (
    *(ValueError, TypeError, LookupError, EOFError, MemoryError, RuntimeError, OSError),
    *(zipfile.BadZipFile, zlib.error, msgspec.MsgspecError),
)
_COPIES = 10  # about how many a fit makes of its samples
_LARGEST_NUMBER = 1e200  # no fit takes more, so more is damage
_LONGEST_CAUSE = 200  # characters of another library's message


def _as_json(value: object) -> object:
    """What cannot be saved becomes a list, which the header's types then refuse."""
    return value.item() if isinstance(value, np.generic) else [repr(value)]


def write_file(path: Path, header: Header, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Writes the archive, unless its header would not read back as it is."""
    text = msgspec.json.format(msgspec.json.encode(header, enc_hook=_as_json), indent=1)
    try:
        reads_back = decode_header(text) == header
    except msgspec.ValidationError:
        reads_back = False
    if not reads_back:
        raise KrigingError("Only names and classes that are text or numbers can be saved.")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_HEADER, text)
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)


class ModelFile:
    """An open archive, and its `header`. A size of None in a `shape` stands for any."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        size = sum(member.file_size for member in archive.infolist())
        require_memory(_COPIES * size, "It", "Use a larger machine.")
        self._archive = archive
        self.header = decode_header(archive.read(_HEADER))

    def array(self, name: str, kind: type, shape: tuple[int | None, ...]) -> NDArray[Any]:
        """One of the arrays, of this type and shape."""
        with self._archive.open(f"{name}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # to the end, where the checksum is compared
        for wanted, size in zip(shape, values.shape, strict=True):
            if wanted not in (None, size):
                raise ValueError(f"{name} has shape {values.shape}")
        return values.astype(kind, casting="same_kind")

    def numbers(self, name: str, shape: tuple[int | None, ...]) -> Floats:
        """One of the arrays, which must hold finite numbers."""
        values = self.array(name, float, shape)
        if values.size == 0 or not (np.abs(values) < _LARGEST_NUMBER).all():
            raise ValueError(f"{name} is empty or not finite")
        return values


@contextmanager
def opened(path: Path, name: str) -> Iterator[ModelFile]:
    """Opens the archive. Whatever goes wrong while it is in use becomes one clear error."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield ModelFile(archive)
    except NewerFileError as error:
        raise KrigingError(f"{name!r} {error}") from None
    except _DAMAGE as error:
        cause = str(error).rstrip(".")[:_LONGEST_CAUSE]
        raise KrigingError(
            f"{name!r} is damaged, or is no saved model ({cause}). Fit and save the model again."
        ) from None
