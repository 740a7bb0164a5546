"""The built-in engine: TensorFlow Serving's REST and gRPC calls, answered by a bundle."""
