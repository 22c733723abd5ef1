"""The `kriging` command. It imports little until the options are known to be good."""

import gc
import json
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ..errors import KrigingError, KrigingWarning
from .options import parser

_OPTIONS = (
    "missing censored decimal encoding layer transform neighbors trend noise resolution bounds "
    "chunks crs x y z time by folds cutoff width azimuths dips likelihood block n thresholds "
    "distances"
)
_SPELLINGS = (
    (r"\bmissing=\[\]", "a bare --missing"),
    (r"\bmissing=\[([^]]*)\]", lambda own: "--missing " + own[1].replace(",", "")),
    (r"\btransform=None\b|(?<=' or )None(?=\.)", lambda own: own[0].replace("None", "none")),
    (r"\bmax_pairs=None\b", "max_pairs=inf"),
    (r"covariates=\{'([^']*)': '([^']*)'\}", r"--covariates \1=\2"),
    (
        r"\b(to_crs|block_size|max_distance|max_pairs)\b",
        lambda own: "--" + own[0].replace("_", "-"),
    ),
    (rf"(?<![\w(-])({_OPTIONS.replace(' ', '|')})=(?=[ .]( |and|$))", r"--\1"),
    (rf"(?<![\w(-])({_OPTIONS.replace(' ', '|')})=", r"--\1="),
)


def _in_its_own_terms(message: str) -> str:
    """On one line, with the library's arguments as the command's options."""
    message = " ".join(message.split())
    for pattern, replacement in _SPELLINGS:
        message = re.sub(pattern, replacement, message)
    return re.sub(r"[\x00-\x1f\x7f]", "?", message)


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Silences the library's warnings on every thread, as the summary repeats them.

    Only this one filter is added and removed, so what other threads do meanwhile stands.
    """
    warnings.simplefilter("ignore", KrigingWarning)
    added = warnings.filters[0]
    try:
        yield
    finally:
        with suppress(ValueError):
            warnings.filters.remove(added)  # type: ignore[attr-defined]


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        from .commands import run

        with _without_warnings():
            run(options)
    except BrokenPipeError:
        return 141
    except (KrigingError, OSError, MemoryError) as error:
        message = _in_its_own_terms(
            str(error) or "There is not enough memory. Make the job smaller."
        )
        print(f"kriging: error: {message}", file=sys.stderr)
        if options.json:
            print(json.dumps({"error": message}))
        return 1
    except KeyboardInterrupt:
        print("kriging: interrupted", file=sys.stderr)
        return 130
    return 0


def script() -> int:
    """`main` in a process of its own."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
    gc.set_threshold(200_000)  # importing makes many objects and no garbage
    status = main()
    gc.freeze()
    return status
