"""Checks that a written bundle will run under the stock TensorFlow Serving."""

from contextlib import closing
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

from nmt_export.session import BundleSession
from nmt_export.signatures import INPUTS
from nmt_export.warmup import sample_inputs
from nmt_model.contract import OK, TRUNCATED
from nmt_model.errors import ModelError
from nmt_model.translation.options import EngineOptions

# The tensorflow-text ops that we use. The stock server links them; plain libtensorflow does not.
TEXT_OPS = frozenset({"SentencepieceOp", "SentencepieceTokenizeOp"})
# Core ops that the stock server cannot run, or that would make results vary.
_BARRED = ("PyFunc", "Xla", "Random", "Quantized", "Mkl")


def read_meta_graph(bundle: Path) -> meta_graph_pb2.MetaGraphDef:
    saved = saved_model_pb2.SavedModel.FromString((bundle / "saved_model.pb").read_bytes())
    return saved.meta_graphs[0]


def graph_faults(meta_graph: meta_graph_pb2.MetaGraphDef, portable: bool) -> list[str]:
    graph = meta_graph.graph_def
    functions = {function.signature.name: function for function in graph.library.function}
    nodes = [*graph.node, *(node for function in functions.values() for node in function.node_def)]
    faults = []
    for op in sorted({node.op for node in nodes} - functions.keys()):
        is_core = hasattr(tf.raw_ops, op) and not any(word in op for word in _BARRED)
        if not is_core and (portable or op not in TEXT_OPS):
            faults.append(f"it holds the op {op}")
    holders = [*nodes, *functions.values()]
    if any("_XlaMustCompile" in h.attr and h.attr["_XlaMustCompile"].b for h in holders):
        faults.append("it asks for XLA compilation")
    for name, signature in meta_graph.signature_def.items():
        if name.startswith("__"):
            continue  # the initialiser
        for key, tensor in [*signature.inputs.items(), *signature.outputs.items()]:
            sizes = [dimension.size for dimension in tensor.tensor_shape.dim]
            if not tensor.name or sizes[:1] != [-1] or -1 in sizes[1:]:
                faults.append(f"{key} of {name} has shape {sizes}, which the server cannot batch")
    return faults


def verify(bundle: Path, options: EngineOptions) -> None:
    faults = graph_faults(read_meta_graph(bundle), options.portable)
    with closing(BundleSession(bundle)) as session:
        for name in INPUTS:
            inputs = sample_inputs(name, options.beam)
            outputs = session.call(name, inputs)
            if any(len(rows) != len(inputs["text"]) for rows in outputs.values()):
                faults.append(f"{name} does not give one result for each row")
            if not {status.decode() for status in outputs["status"]} <= {OK, TRUNCATED}:
                faults.append(f"{name} refuses ordinary text")
    if faults:
        raise ModelError(f"the bundle failed its checks: {'; '.join(faults)}")
