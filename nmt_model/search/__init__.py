"""Greedy and beam search. They know a step function, never the model."""
