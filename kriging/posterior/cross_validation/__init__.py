"""Cross-validation: dividing the samples into folds, holding them out, and scoring the result."""
