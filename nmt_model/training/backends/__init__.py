"""Running the network during training: all that differs between TensorFlow and JAX."""
