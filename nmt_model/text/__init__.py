"""Text handling, in core TensorFlow ops wherever it runs inside a bundle."""
