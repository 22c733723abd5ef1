"""Names that a file format can hold."""

import re
from collections.abc import Callable, Hashable, Iterable


def legal_names(
    names: Iterable[Hashable], forbidden: str, key: Callable[[str], str] = str
) -> dict[Hashable, str]:
    """Each name with `_` for whatever matches the pattern `forbidden`.

    Names that would then have the same `key` are numbered. Those that needed no change have the
    first claim.

    >>> legal_names(["a/b", "a_b"], "/")
    {'a/b': 'a_b_2', 'a_b': 'a_b'}
    """
    spellings = {name: re.sub(forbidden, "_", str(name)) or "_" for name in names}
    taken = set()
    for name in sorted(spellings, key=lambda name: spellings[name] != name):
        stem = spellings[name]
        number = 1
        while key(spellings[name]) in taken:
            number += 1
            spellings[name] = f"{stem}_{number}"
        taken.add(key(spellings[name]))
    return spellings
