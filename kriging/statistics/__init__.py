"""Likelihoods and their maximisation, empirical variograms, trends, transforms and scores."""
