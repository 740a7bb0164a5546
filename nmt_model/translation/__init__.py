"""Text handling, network and search, joined into one graph."""
