"""A module for each output format in `kriging.io.formats`, and the parts that they share."""
