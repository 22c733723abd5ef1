"""The `kriging` command. It imports little until the options are known to be good."""

import gc
import json
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ..errors import KrigingError, KrigingWarning
from .messages import for_the_command
from .options import parser

# The statuses that a shell gives a process that those signals end.
_INTERRUPTED = 128 + 2
_BROKEN_PIPE = 128 + 13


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
    """Runs the command with these arguments, or the process's own, and returns its status."""
    options = parser().parse_args(arguments)
    try:
        from .commands import run

        with _without_warnings():
            run(options)
    except BrokenPipeError:
        return _BROKEN_PIPE
    except (KrigingError, OSError, MemoryError) as error:
        message = for_the_command(str(error) or "There is not enough memory. Make the job smaller.")
        print(f"kriging: error: {message}", file=sys.stderr)
        if options.json:
            print(json.dumps({"error": message}))
        return 1
    except KeyboardInterrupt:
        print("kriging: interrupted", file=sys.stderr)
        return _INTERRUPTED
    return 0


def script() -> int:
    """Runs `main` as a process of its own, which ends when it returns."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
    gc.set_threshold(200_000)  # importing makes many objects and no garbage
    status = main()
    gc.freeze()
    return status
