"""The usual names of coordinate columns."""

import re
from collections.abc import Hashable, Iterable

from .columns import spelling

_WORDS = (
    (("x",), ("y",)),
    (("easting", "eastings", "east", "rechtswert"), ("northing", "northings", "north", "hochwert")),
    (
        ("longitude", "lon", "long", "lng", "longitud", "längengrad", "долгота", "经度", "経度"),
        ("latitude", "lat", "latitud", "breitengrad", "широта", "纬度", "緯度"),
    ),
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

_ANGLE_WORDS = tuple("|".join(sorted(words, key=len, reverse=True)) for words in _WORDS[_DEGREES])
_LENGTH_WORDS = {"m", "km", "ft", "feet", "meter", "meters", "metre", "metres", "utm"}
# These make a name that of something about a position, as in lat_error.
_NO_POSITION = re.compile(r"err|offset|sd|std|sig|var|acc|prec|unc|dist|delta|diff|min|max|sec|vel")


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


def _words_in(name: Hashable) -> set[str]:
    """In lower case, and parted at marks, digits and capitals, as in DecLat_83."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return set(re.findall(r"[^\W\d_]+", spaced.lower()))


def _differ_only_in_angle(longitude: Hashable, latitude: Hashable) -> bool:
    first, count = re.subn(_ANGLE_WORDS[0], "\0", str(longitude).lower(), count=1)
    second = str(latitude).lower()
    return count == 1 and any(
        first == f"{second[: found.start()]}\0{second[found.end() :]}"
        for found in re.finditer(_ANGLE_WORDS[1], second)
    )


def _names_angle(name: Hashable, axis: int) -> bool:
    if role := role_of(name):
        return role[:2] == (_DEGREES, axis)
    return not _words_in(name).isdisjoint(_WORDS[_DEGREES][axis])


def are_longitude_and_latitude(first: Hashable, second: Hashable) -> bool:
    """Whether two columns are named as a longitude and a latitude, in that order.

    >>> are_longitude_and_latitude("DecLongVa", "DecLatVa")
    True
    >>> are_longitude_and_latitude("along", "lateral")
    False
    """
    if _names_angle(first, 0) and _names_angle(second, 1):
        return True
    return _differ_only_in_angle(first, second)


def angle_pairs_among(columns: Iterable[Hashable]) -> list[tuple[Hashable, Hashable]]:
    """The longitudes and latitudes, whatever other words their names have, as in NUM_LATITUDE."""
    names = [name for name in columns if not _NO_POSITION.search(str(name).lower())]
    longitudes, latitudes = (
        [name for name in names if re.search(words, str(name).lower())] for words in _ANGLE_WORDS
    )
    return [(x, y) for x in longitudes for y in latitudes if are_longitude_and_latitude(x, y)]


def names_a_length(name: Hashable) -> bool:
    """Whether a column's name gives a unit of length, as "Longitude (km)" does."""
    words = _words_in(name)
    return "d" not in words and not words.isdisjoint(_LENGTH_WORDS)  # but not in "lat (d m s)"
