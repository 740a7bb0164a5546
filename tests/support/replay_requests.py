"""Runs requests as the server would, under whichever TensorFlow this Python has.

    python replay_requests.py BUNDLE INTER_OP_THREADS <requests.pickle >results.pickle

Unlike our own session, it leaves Grappler on and calls by tensor name. Every request is run
once alone, as in warm-up, and then by more callers at once than there are threads.
"""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers its ops)

bundle, threads = sys.argv[1], int(sys.argv[2])
config = tf.compat.v1.ConfigProto(
    intra_op_parallelism_threads=1, inter_op_parallelism_threads=threads, device_count={"GPU": 0}
)
with tf.compat.v1.Session(graph=tf.Graph(), config=config) as session:
    signatures = tf.compat.v1.saved_model.load(session, ["serve"], bundle).signature_def

    def run(request):
        name, inputs = request
        feeds = {
            spec.name: np.array(inputs[key], tf.as_dtype(spec.dtype).as_numpy_dtype)
            for key, spec in signatures[name].inputs.items()
        }
        fetches = {key: spec.name for key, spec in signatures[name].outputs.items()}
        return {key: rows.tolist() for key, rows in session.run(fetches, feeds).items()}

    requests = pickle.load(sys.stdin.buffer)
    alone = [run(request) for request in requests]
    with ThreadPoolExecutor(threads + 3) as pool:
        together = list(pool.map(run, requests))
pickle.dump((tf.__version__, alone, together), sys.stdout.buffer)
