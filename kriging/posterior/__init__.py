"""What follows from a fitted model: predictions, covariances, draws and validation."""
