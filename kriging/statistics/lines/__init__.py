"""Finds survey lines and tracks from the samples' places alone. docs/lines.md gives the method."""

from .search import find_lines

__all__ = ["find_lines"]
