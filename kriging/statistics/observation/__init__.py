"""Values that are no plain readings of a normal field: counts, non-detects, zeros and outliers.

Each becomes a pseudo-observation, which is a value with a normal noise of its own, so that every
solver serves it unchanged. docs/distributions.md explains the method.
"""
