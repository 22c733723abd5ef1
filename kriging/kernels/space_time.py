"""Keeps a kernel from measuring days and metres with one range."""

from dataclasses import replace

from ..covariance.description import Domain
from ..errors import KrigingError
from .base import Kernel, Term
from .families import Directional
from .length_scales import LengthScaled, Periodic


def _with_speed(term: Term, domain: Domain) -> Term:
    distant = isinstance(term, Directional | LengthScaled | Periodic)
    if not (distant and term.seen(domain).mixes_units):  # type: ignore[attr-defined]
        return term
    if isinstance(term, Directional):
        return term if term.speed else replace(term, speed="fit")
    if isinstance(term, LengthScaled) and not isinstance(term.length_scale, float):
        return replace(term, length_scale=term.length_scale or "each")
    raise KrigingError(
        f"{term!r} would measure time and distance on one scale. Give it axes, such as "
        f"axes={domain.ground_dims} for the time, or a length_scale for each coordinate."
    )


def with_speeds(kernel: Kernel, domain: Domain) -> Kernel:
    """Each term that sees both space and time has their ratio estimated, if it gives none."""
    if not domain.timed:
        return kernel
    return kernel.with_terms(_with_speed(term, domain) for term in kernel.terms)
