"""Fitting, and the fitted models that users hold."""
