"""The usual names of coordinate columns."""

import re
from collections.abc import Hashable, Iterable

from .columns import spelling

_WORDS = (
    (("x",), ("y",)),
    (("easting", "eastings", "east", "rechtswert"), ("northing", "northings", "north", "hochwert")),
    (("longitude", "lon", "long", "lng", "longitud"), ("latitude", "lat", "latitud")),
    (("e",), ("n",)),
)
_DEGREES, _INITIALS = 2, 3
# Words that may stand beside those, as in POINT_X, Xloc or decimalLatitude.
_TRIMMINGS = (
    r"(?:coordinates?|coords?|koord|location|loc|point|position|pos|centroid|station|site|sample"
    r"|utm|rd|bng|osgb|gps|wgs84|decimal|degrees?|deg|dd|dms|in|met(?:er|re)s?|km|ft|m|\W|_){0,6}"
)
_ALL = sorted((word for pair in _WORDS for side in pair for word in side), key=len, reverse=True)
_NAME = re.compile(rf"({_TRIMMINGS}?)({'|'.join(_ALL)})({_TRIMMINGS})")


def role_of(name: Hashable) -> tuple[int, int, str] | None:
    """The kind of pair, 0 for x or 1 for y, and the words around it.

    >>> role_of("POINT_Y"), role_of("Y Offset(m)")
    ((0, 1, 'point'), None)
    """
    if len(text := str(name)) > 80 or not (found := _NAME.fullmatch(spelling(text))):
        return None
    before, word, after = found.groups()
    kind = next(k for k, pair in enumerate(_WORDS) if word in pair[0] + pair[1])
    return kind, int(word in _WORDS[kind][1]), re.sub(r"[\W_]", "", before + after)


def pairs_among(columns: Iterable[Hashable]) -> list[tuple[Hashable, Hashable]]:
    roles = [(name, role) for name in columns if (role := role_of(name))]
    pairs = [
        (x, y, first[0])
        for x, first in roles
        for y, second in roles
        if first[1] == 0 and second == (first[0], 1, first[2])
    ]
    # N is as often nitrogen, or a count.
    return [pair[:2] for pair in pairs if pair[2] != _INITIALS] or [pair[:2] for pair in pairs]


def angle_of(name: Hashable) -> int | None:
    """0 for a longitude's name, and 1 for a latitude's."""
    role = role_of(name)
    return role[1] if role and role[0] == _DEGREES else None
