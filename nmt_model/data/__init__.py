"""Reading, cleaning, augmenting and batching parallel text."""
