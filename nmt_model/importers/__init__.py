"""Finding the model that a name stands for, and reading foreign checkpoints."""
