"""Models of several columns, or of one column for each date, that are used together."""
