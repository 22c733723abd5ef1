"""The kinds of file that hold tables, and what their libraries leave unchecked."""
