"""A file appears whole or not at all, and never in place of an input."""

from .checks import checked_output
from .replacement import replacing, reporting_failure

__all__ = ["checked_output", "replacing", "reporting_failure"]
