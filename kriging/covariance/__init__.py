"""Covariance functions in the flat form that the solvers and the core evaluate."""
