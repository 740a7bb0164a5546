"""The settings for threads and servers, written once. docs/serving.md gives the reasons."""

# The graph runs whole chunks side by side, which beats splitting single ops over cores.
INTRA_OP_THREADS = 1
# Requests that a server holds at once. Only those can be merged, and their threads just wait.
REQUESTS_IN_FLIGHT = 256
REQUEST_SECONDS = 30

# TensorFlow Serving's `SavedModelConfig { session_overrides { disable_meta_optimizer: true } }`,
# a message that its Python package lacks. The calls in the graph carry their own settings.
SAVED_MODEL_CONFIG = bytes([0x0A, 2, 0x18, 1])


def inter_op_threads(cores: int) -> int:
    """On one core too, a second thread lets short requests past a long one."""
    return max(cores, 2)
