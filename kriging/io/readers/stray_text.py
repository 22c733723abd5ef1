"""Text in the numeric fields of shapefiles and GeoPackages.

Both formats let a numeric field hold an entry such as "<0.05", "13,25" or "ND". GDAL reads those as
0, 13 and 0, mostly without a warning. Found here, they are treated as they would be in a CSV file.
"""

from typing import Any

import pandas as pd
import pyogrio
from numpy.typing import NDArray

from ...tables.notation import BLANKS, written_plainly

# For each field that has any, the entries by their rows' positions.
StrayText = dict[str, pd.Series]


def with_stray_text(numbers: pd.Series, entries: pd.Series) -> pd.Series:
    """A column that GDAL read, with the entries that it misread as they are in the file.

    It becomes text, unless those entries only say that there is no value.
    """
    read = numbers.astype(float)[entries.index]
    entries = entries[read.notna() & (pd.to_numeric(entries, errors="coerce") != read)]
    if entries.str.strip().str.lower().isin(BLANKS).all():
        return numbers.mask(numbers.index.isin(entries.index))
    spell = written_plainly if numbers.dtype.kind == "f" else str
    text = numbers.astype(object).map(spell, na_action="ignore").astype(object)
    text[entries.index] = entries
    return text


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _selected(source: str, sql: str) -> list[NDArray[Any]]:
    return pyogrio.raw.read(source, sql=sql, read_geometry=False)[3]


def stray_text_in_database(source: str, layer: str) -> StrayText:
    """The text in the numeric fields of a layer of a GeoPackage or of another SQLite file.

    Fractions in a field of whole numbers count too, as GDAL cuts them off.
    """
    info = pyogrio.read_info(source, layer=layer)
    tests = {}
    for name, dtype in zip(info["fields"], info["dtypes"], strict=True):
        if dtype.startswith("float"):
            tests[name] = f"{_quoted(name)} >= ''"  # in SQLite, any text sorts after every number
        elif dtype.startswith(("int", "bool")):
            tests[name] = f"typeof({_quoted(name)}) IN ('text', 'real')"

    if not tests:
        return {}
    cases = " ".join(f"WHEN {test} THEN 1" for test in tests.values())
    sql = f"SELECT 1 AS present FROM {_quoted(layer)} WHERE CASE {cases} END LIMIT 1"
    if len(_selected(source, sql)[0]) == 0:
        return {}

    # The prefix keeps an empty entry apart from none.
    columns = ", ".join(
        f"CASE WHEN {test} THEN ':' || {_quoted(name)} END AS c{number}"
        for number, (name, test) in enumerate(tests.items())
    )
    order = f"ORDER BY {_quoted(info['fid_column'])}" if info["fid_column"] else ""
    fields = _selected(source, f"SELECT {columns} FROM {_quoted(layer)} {order}")
    stray = {}
    for name, field in zip(tests, fields, strict=True):
        entries = pd.Series(field, dtype=object).dropna()
        if len(entries):
            stray[name] = entries.str[1:]
    return stray
