"""The notes that a grid's file holds."""

import xarray as xr

from ..result_notes import ATTRIBUTE, notes_of


def notes_attribute(surface: xr.Dataset) -> dict[str, str]:
    """The attribute with all of a grid's notes, or nothing if its attrs have them all already.

    A lazy grid finds some of its notes only as its chunks are computed. So a writer calls this
    after it has written the cells, with the grid that it was given. Text that the user has put in
    the attribute stays.
    """
    text = str(surface.attrs.get(ATTRIBUTE, ""))
    later = [note for note in notes_of(surface) if note not in text]
    if not later:
        return {}
    return {ATTRIBUTE: " ".join([text, *later]).strip()}
