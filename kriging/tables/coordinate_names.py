"""The usual names of coordinate columns."""

import re
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from ..errors import KrigingError, listing
from .columns import bare_name

# For each family of names, the words for x and the words for y.
_FAMILIES = {
    "letters": (("x",), ("y",)),
    "compass": (
        ("easting", "eastings", "east", "rechtswert"),
        ("northing", "northings", "north", "hochwert"),
    ),
    "degrees": (
        ("longitude", "lon", "long", "lng", "longitud", "längengrad", "долгота", "经度", "経度"),
        ("latitude", "lat", "latitud", "breitengrad", "широта", "纬度", "緯度"),
    ),
    "initials": (("e",), ("n",)),
}
_FAMILY_AND_AXIS = {
    word: (family, axis)
    for family, axes in _FAMILIES.items()
    for axis, words in enumerate(axes)
    for word in words
}


def _any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


# Words that may stand beside those, as in POINT_X, Xloc or decimalLatitude.
_AFFIXES = (
    r"(?:coordinates?|coords?|koord|location|loc|point|position|pos|centroid|station|site|sample"
    r"|utm|rd|bng|osgb|gps|wgs84|decimal|degrees?|deg|dd|dms|in|met(?:er|re)s?|km|ft|m|\W|_){0,6}"
)
_COORDINATE_NAME = re.compile(rf"({_AFFIXES}?)({_any_of(_FAMILY_AND_AXIS)})({_AFFIXES})")
_LONGEST_NAME = 80  # characters; the pattern is slow on long text, such as a title

_LONGITUDE, _LATITUDE = map(_any_of, _FAMILIES["degrees"])
_LENGTH_WORDS = {"m", "km", "ft", "feet", "meter", "meters", "metre", "metres", "utm"}
# These make a name that of something about a position, as in lat_error.
_NO_POSITION = re.compile(r"err|offset|sd|std|sig|var|acc|prec|unc|dist|delta|diff|min|max|sec|vel")


class _Role(NamedTuple):
    family: str
    axis: int  # 0 for x, and 1 for y
    affixes: str


def _role_of(name: Hashable) -> _Role | None:
    """What a column's name says of its coordinate, if it is a usual name of one.

    >>> _role_of("POINT_Y"), _role_of("Y Offset(m)")
    (_Role(family='letters', axis=1, affixes='point'), None)
    """
    if len(str(name)) > _LONGEST_NAME:
        return None
    match = _COORDINATE_NAME.fullmatch(bare_name(name))
    if match is None:
        return None
    before, word, after = match.groups()
    family, axis = _FAMILY_AND_AXIS[word]
    return _Role(family, axis, re.sub(r"[\W_]", "", before + after))


def pairs_among(columns: Iterable[Hashable]) -> list[tuple[Hashable, Hashable]]:
    """The pairs of columns that have the usual names of an x and its y."""
    roles = [(name, role) for name in columns if (role := _role_of(name))]
    pairs = []
    initials = []
    for x, x_role in roles:
        for y, y_role in roles:
            if x_role.axis != 0 or y_role != _Role(x_role.family, 1, x_role.affixes):
                continue
            if x_role.family == "initials":
                initials.append((x, y))
            else:
                pairs.append((x, y))
    if pairs:
        return pairs  # beside another pair, N is as often nitrogen, or a count
    return initials


def _words_in(name: Hashable) -> set[str]:
    """A name's words in lower case, parted at marks, digits and capitals, as in DecLat_83."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return set(re.findall(r"[^\W\d_]+", spaced.lower()))


def _differ_only_in_angle(longitude: Hashable, latitude: Hashable) -> bool:
    first, count = re.subn(_LONGITUDE, "\0", str(longitude).lower(), count=1)
    second = str(latitude).lower()
    return count == 1 and any(
        first == f"{second[: match.start()]}\0{second[match.end() :]}"
        for match in re.finditer(_LATITUDE, second)
    )


def _names_angle(name: Hashable, axis: int) -> bool:
    if role := _role_of(name):
        return role.family == "degrees" and role.axis == axis
    return not _words_in(name).isdisjoint(_FAMILIES["degrees"][axis])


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
    longitudes = [name for name in names if re.search(_LONGITUDE, str(name).lower())]
    latitudes = [name for name in names if re.search(_LATITUDE, str(name).lower())]
    return [(x, y) for x in longitudes for y in latitudes if are_longitude_and_latitude(x, y)]


def find_coordinate_columns(columns: Collection[Hashable]) -> tuple[Hashable, Hashable]:
    """The one pair of columns that are named as an x and a y. None or several are refused."""
    pairs = pairs_among(columns)
    if not pairs:
        pairs = angle_pairs_among(columns)
    if len(pairs) == 1:
        return pairs[0]
    remedy = f"the columns are {listing(columns, 30)}. Name them with x= and y=."
    if pairs:
        raise KrigingError(f"The coordinate columns could be {listing(pairs)}; {remedy}")
    raise KrigingError(
        f"The coordinate columns have none of the usual names; {remedy} If they are in another "
        "table, join the two first."
    )


def names_a_length(name: Hashable) -> bool:
    """Whether a column's name gives a unit of length, as "Longitude (km)" does."""
    words = _words_in(name)
    return "d" not in words and not words.isdisjoint(_LENGTH_WORDS)  # but not in "lat (d m s)"
