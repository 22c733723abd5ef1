"""The files that lie beside a dataset, and that GIS programs read as a part of it."""

import hashlib
import os
from pathlib import Path
from xml.etree import ElementTree

from ...errors import KrigingError
from ..formats import FORMAT_BY_SUFFIX, IMAGE_SIDECARS

# A sidecar that takes the place of the suffix may belong to another dataset of the same stem.
# `_CLAIMANTS` has the suffixes of the datasets that may lay claim to each.
_IMAGES = {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".gif", ".bmp", ".img", ".asc"}
_ALWAYS_READ_PRJ = {".shp", ".asc", ".bil", ".bip", ".bsq", ".flt", ".sdat", ".grd", ".dem"}
_MAY_READ_PRJ = {".csv", ".txt", ".xyz", ".dxf", ".dwg", ".las", ".laz", ".jpg", ".png"}
_CLAIMANTS = {
    **dict.fromkeys(IMAGE_SIDECARS, _IMAGES),
    ".tfw": {".tif", ".tiff"},
    ".tifw": {".tif"},
    ".tiffw": {".tiff"},
    ".prj": _ALWAYS_READ_PRJ | _MAY_READ_PRJ,
}

_COMPANIONS = "KRIGING_COMPANIONS"  # a domain of metadata in GDAL's .aux.xml


def _present(folder: Path, start: str, endings: set[str] | tuple[str, ...]) -> list[Path]:
    """The files with one of some endings, in either case, each file once."""
    files: list[Path] = []
    for ending in sorted(endings):
        for path in folder / (start + ending), folder / (start + ending.upper()):
            if os.path.isfile(path) and not any(map(path.samefile, files)):
                files.append(path)
    return files


def _namesakes(path: Path, suffixes: set[str]) -> list[Path]:
    """The other datasets of the same stem."""
    datasets = _present(path.parent, path.stem, suffixes)
    return [other for other in datasets if not (path.exists() and other.samefile(path))]


def sidecars_of(path: Path) -> list[Path]:
    """The files that describe the dataset at `path` and no other, and are wrong for a new one."""
    suffix = path.suffix.lower()
    file_format = FORMAT_BY_SUFFIX.get(suffix)
    if file_format is None:
        return []
    stale = _present(path.parent, path.name, file_format.sidecars)
    for sidecar in _present(path.parent, path.stem, file_format.stem_sidecars):
        ending = sidecar.suffix.lower()
        if (suffix, ending) == (".asc", ".prj"):
            is_stale = True  # `require_free_prj` has seen to it that no other dataset needs it
        elif (suffix, ending) == (".csv", ".prj") and not path.exists():
            is_stale = False
        else:
            is_stale = not _namesakes(path, _CLAIMANTS.get(ending, set()))
        if is_stale:
            stale.append(sidecar)
    return stale


def require_free_prj(path: Path) -> None:
    """Refuses an ESRI ASCII grid whose .prj file is, or would become, another dataset's."""
    suffixes = set(_ALWAYS_READ_PRJ)
    if not path.exists() and _present(path.parent, path.stem, (".prj",)):
        suffixes |= _MAY_READ_PRJ
    for other in _namesakes(path, suffixes):
        kind = "shapefile" if other.suffix.lower() == ".shp" else "dataset"
        raise KrigingError(
            f"Cannot write {path.name!r}: its .prj file would replace that of the {kind} "
            f"{other.name!r}. Choose another name."
        )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def record_companions(path: Path, companions: list[Path]) -> None:
    """Lists the files of a grid's further variables in its .aux.xml, for `companions_of`."""
    root = ElementTree.Element("PAMDataset")
    metadata = ElementTree.SubElement(root, "Metadata", domain=_COMPANIONS)
    for companion in companions:
        key = companion.stem.removeprefix(path.stem)
        ElementTree.SubElement(metadata, "MDI", key=key).text = _digest(companion)
    ElementTree.ElementTree(root).write(f"{path}.aux.xml", encoding="utf-8")


def companions_of(path: Path) -> list[Path]:
    """The files that were written together with the grid at `path`, and have not changed since.

    A name alone proves nothing: `zinc_2020.asc` may well be a map in its own right.
    """
    try:
        items = ElementTree.parse(f"{path}.aux.xml").findall(f"*[@domain='{_COMPANIONS}']/MDI")
    except (OSError, ElementTree.ParseError):
        return []
    companions = []
    for item in items:
        companion = path.parent / f"{path.stem}{item.get('key')}{path.suffix}"
        beside = companion.parent == path.parent and companion.is_file()
        if beside and _digest(companion) == item.text:
            companions.append(companion)
    return companions
