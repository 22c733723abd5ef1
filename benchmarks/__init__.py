"""Times kriging beside its peers, and compares the answers. Run `python -m benchmarks --help`."""
