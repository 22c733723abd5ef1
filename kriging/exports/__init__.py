"""Results as files and as vectors."""
