"""Keeps a kernel from measuring days and metres with one range."""

from dataclasses import replace

from ..covariance.description import Domain
from ..errors import KrigingError
from .base import Kernel, Term
from .directional import Directional
from .length_scales import LengthScaled, Periodic


def _with_speed(term: Term, domain: Domain) -> Term:
    if not isinstance(term, Directional | LengthScaled | Periodic):
        return term
    if not term.seen(domain).mixes_units:
        return term
    if isinstance(term, Directional):
        return replace(term, speed="fit") if term.speed is None else term
    if isinstance(term, LengthScaled) and not isinstance(term.length_scale, float):
        return replace(term, length_scale="each") if term.length_scale is None else term
    raise KrigingError(
        f"{term!r} would measure time and distance on one scale. Give it axes, such as "
        f"axes={domain.ground_dims} for the time, or a length_scale for each coordinate."
    )


def with_speeds(kernel: Kernel, domain: Domain) -> Kernel:
    """The kernel with a given or free ratio of time to space in each term that sees both."""
    if not domain.timed:
        return kernel
    return kernel.with_terms(_with_speed(term, domain) for term in kernel.terms)
