"""Estimation of a kernel's parameters."""
