"""GeoParquet output, or plain Parquet for a table that has no geometry."""

from pathlib import Path

import pandas as pd

from .columns import with_text_names


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    """Writes a table with its index and its columns' types."""
    table = with_text_names(table)
    with path.open("wb") as file:  # the libraries would look for a URL in a path
        table.to_parquet(file)
