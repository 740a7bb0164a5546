"""The Transformer: its full pass in Keras, and its cached step for translation."""
