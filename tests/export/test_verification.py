import pytest
import tensorflow as tf

from nmt_export.compaction import compact
from nmt_export.verification import graph_faults, read_meta_graph
from nmt_model.runtime.graphs import on_one_thread


def nested(function, **options):
    return lambda x: tf.function(function, autograph=False, **options)(x)


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (nested(lambda x: x + tf.random.normal([])), "RandomStandardNormal"),
        (lambda x: x + tf.reshape(tf.py_function(abs, [x], tf.float32), [-1]), "PyFunc"),
        (nested(lambda x: x * 2, jit_compile=True), "XLA"),
        (tf.reduce_sum, "cannot batch"),
        (lambda x: x[:, None] * x, "cannot batch"),
        (on_one_thread(lambda x: tf.cond(x[0] > 0, lambda: x, lambda: -x)), "deadlock"),
    ],
)
def test_graphs_that_the_server_cannot_run_are_caught(tmp_path, function, fault):
    traced = tf.function(lambda x: {"y": function(x)}, autograph=False)
    tf.saved_model.save(
        tf.Module(), str(tmp_path), traced.get_concrete_function(tf.TensorSpec([None]))
    )
    compact(tmp_path)
    assert fault in "; ".join(graph_faults(read_meta_graph(tmp_path), portable=False))
