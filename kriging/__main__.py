"""`python -m kriging` is the `kriging` command."""

from .cli import script

if __name__ == "__main__":
    raise SystemExit(script())
