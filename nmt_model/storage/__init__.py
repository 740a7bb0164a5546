"""What is written to disk: whole folders, manifests and weights."""
