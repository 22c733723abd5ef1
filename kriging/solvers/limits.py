"""The sizes at which one method takes over from another.

Read them as `limits.NAME`, and never import one by name: a test that changes a limit must reach
every user of it.
"""

# Up to this many samples, neighbors="auto" is exact kriging. Their factor takes 0.4 GB and some
# seconds, and both grow much faster than the number of samples.
MAX_EXACT_SAMPLES = 10_000
