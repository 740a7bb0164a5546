"""One trainer, whose steps run on TensorFlow or on JAX."""

import importlib.util
import os

# Keras reads this when it is first imported, and would otherwise insist on TensorFlow.
if not importlib.util.find_spec("tensorflow"):
    os.environ.setdefault("KERAS_BACKEND", "jax")
