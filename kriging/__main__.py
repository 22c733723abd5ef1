"""`python -m kriging` is the `kriging` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
