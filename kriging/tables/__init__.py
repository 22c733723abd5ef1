"""What the cells of a user's table mean: numbers, coordinates, dates and missing values."""
