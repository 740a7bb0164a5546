"""The process that TensorFlow runs in, and the ways of calling it that keep it quick."""
