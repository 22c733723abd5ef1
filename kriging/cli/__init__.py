"""The `kriging` command."""

import re
import sys
import warnings
from collections.abc import Sequence

from .. import KrigingError, KrigingWarning
from .commands import COMMANDS
from .options import parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        # The summary repeats whatever the library warns of.
        with warnings.catch_warnings(action="ignore", category=KrigingWarning):
            COMMANDS[options.command](options)
    except KrigingError as error:
        message = " ".join(str(error).split()).replace("missing=[]", "--missing")
        message = re.sub(r"\bmissing=", "--missing=", message)
        message = re.sub(
            r"\b(to_crs|block_size)\b", lambda name: "--" + name[0].replace("_", "-"), message
        )
        print(f"kriging: error: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("kriging: interrupted", file=sys.stderr)
        return 130
    return 0
