"""Solvers turn samples and a kernel description into means and variances, on plain arrays."""
