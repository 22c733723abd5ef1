"""The library's messages in the command's own terms.

The library spells an argument as `name=value`, and quotes its users' text. So an argument that the
command has too becomes its option, and nothing within quotes or within a call is touched.
"""

import re

from .options import COMMANDS

_FLAGS = {
    argument.name: argument.flags[-1]
    for command in COMMANDS.values()
    for group in command.groups.values()
    for argument in group
    if argument.flags[-1].startswith("-")
}
_QUOTED = r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_PARTS = re.compile(
    rf"""(?x)
    \bmissing=\[(?P<codes>[^]]*)\]
    | \bcovariates=\{{'(?P<covariate>[^']*)':\ '(?P<raster>[^']*)'\}}
    | (?P<none>(?<='\ or\ )None(?=\.))
    | {_QUOTED}
    | \b[A-Za-z]+\([^()]*\)
    | (?<![\w-])(?P<name>[a-z]+(?:_[a-z]+)*)\b(?P<value>=None\b|=)?
    """
)
_NONE = {"transform": "none", "max_pairs": "inf"}  # how an option spells Python's None


def _as_option(name: str, value: str | None, is_bare: bool) -> str:
    """`value` is "=", "=None" or None, and a bare `name=` has nothing after it."""
    flag = _FLAGS[name]
    if value is None:
        return flag if "_" in name else name  # a plain word may be only a word
    if value == "=None":
        return f"{flag}={_NONE.get(name, 'None')}"
    if is_bare:
        return flag
    return f"{flag}=" if flag.startswith("--") else f"{flag} "


def _translated(part: re.Match[str]) -> str:
    if part["codes"] == "":
        return "a bare --missing"
    if part["codes"] is not None:
        return "--missing " + part["codes"].replace(",", "")
    if part["covariate"] is not None:
        return f"--covariates {part['covariate']}={part['raster']}"
    if part["none"]:
        return "none"
    if part["name"] in _FLAGS:
        is_bare = re.match(r"[ .,;](?!\d)|$", part.string[part.end() :]) is not None
        return _as_option(part["name"], part["value"], is_bare)
    return part[0]


def for_the_command(message: str) -> str:
    """A message on one line, with the library's arguments as the command's options.

    >>> for_the_command("Name them with x= and y=, or give transform=None.")
    'Name them with --x and --y, or give --transform=none.'
    >>> for_the_command("There is no column 'max_distance'.")
    "There is no column 'max_distance'."
    """
    translated = _PARTS.sub(_translated, " ".join(message.split()))
    return re.sub(r"[\x00-\x1f\x7f]", "?", translated)
