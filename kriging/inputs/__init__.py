"""From what users give to the samples and the targets that are kriged."""
