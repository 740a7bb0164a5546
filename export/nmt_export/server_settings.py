"""The thread and batching settings, written once. docs/performance.md times the threads."""

from nmt_model.translation.contract import MAX_SERVER_ROWS

# The graph runs whole chunks side by side, which beats splitting single ops over cores.
INTRA_OP_THREADS = 1

BATCHING_PARAMETERS = {
    "max_batch_size": MAX_SERVER_ROWS,
    # No waiting: requests merge only while they queue behind busy threads.
    "batch_timeout_micros": 0,
    "max_enqueued_batches": 64,
}


def inter_op_threads(cores: int) -> int:
    return cores


def batching_text() -> str:
    """`BatchingParameters` in the text format that the server reads."""
    return "".join(f"{key} {{ value: {value} }}\n" for key, value in BATCHING_PARAMETERS.items())
