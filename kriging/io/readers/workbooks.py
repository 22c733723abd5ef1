"""The cells of Excel and OpenDocument workbooks."""

from datetime import date, time
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from ...errors import KrigingError
from ...tables.notation import written_plainly
from ...tables.sheets import Sheet

# One stray entry in a far corner makes a sheet span billions of cells. The limit is a judgement.
MOST_CELLS = 200_000_000


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return written_plainly(cell)
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


class Workbook:
    """An open workbook. `names` are those of its sheets, in their order."""

    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                self._book = CalamineWorkbook.from_filelike(file)
        except CalamineError as error:
            raise KrigingError(f"it is no workbook, or is damaged or locked ({error})") from None
        self.names: list[str] = self._book.sheet_names

    def sheet(self, name: str) -> Sheet:
        """The cells of one sheet, as text."""
        try:
            cells = self._book.get_sheet_by_name(name, load_merged_cells=False)
        except CalamineError as error:
            raise KrigingError(f"its sheet {name!r} is damaged ({error})") from None
        if cells.height * cells.width > MOST_CELLS:
            raise KrigingError(f"its sheet {name!r} spans more than {MOST_CELLS:,} cells")
        rows = [list(map(_as_text, row)) for row in cells.to_python()]
        first_row, _ = cells.start or (0, 0)
        return Sheet(pd.DataFrame(rows, dtype="string[pyarrow]"), first_row + 1)
