"""Checks that a written bundle will run under the stock TensorFlow Serving."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

from nmt_export.compaction import named_functions
from nmt_export.session import BundleSession
from nmt_export.signatures import INPUTS
from nmt_export.warmup import sample_requests
from nmt_model.errors import ModelError
from nmt_model.runtime.private import EXECUTOR, MUST_COMPILE, ONEDNN_OPS
from nmt_model.translation.contract import OK, TRUNCATED
from nmt_model.translation.options import EngineOptions

# The tensorflow-text ops that we use. The stock server links them; plain libtensorflow does not.
TEXT_OPS = frozenset({"SentencepieceOp", "SentencepieceTokenizeOp"})
# Core ops that the stock server cannot run, or that would make results vary.
_BARRED = ("PyFunc", "Xla", "Random", "Mkl", "QuantizedMatMul")


def read_meta_graph(bundle: Path) -> meta_graph_pb2.MetaGraphDef:
    saved = saved_model_pb2.SavedModel.FromString((bundle / "saved_model.pb").read_bytes())
    return saved.meta_graphs[0]


def graph_faults(
    meta_graph: meta_graph_pb2.MetaGraphDef, portable: bool, precision: str = "float32"
) -> list[str]:
    """oneDNN's ops are in x86-64 builds only, so they have to be asked for by a precision."""
    allowed = set() if portable else TEXT_OPS | (ONEDNN_OPS if precision != "float32" else set())
    graph = meta_graph.graph_def
    functions = {function.signature.name: function for function in graph.library.function}
    nodes = [*graph.node, *(node for function in functions.values() for node in function.node_def)]
    faults = []
    for op in sorted({node.op for node in nodes} - functions.keys()):
        is_core = hasattr(tf.raw_ops, op) and not any(word in op for word in _BARRED)
        if not is_core and op not in allowed:
            faults.append(f"it holds the op {op}")
    faults += [f"{op} could deadlock a call on one thread" for op in _waiting_ops(nodes, functions)]
    holders = [*nodes, *functions.values()]
    if any(MUST_COMPILE in h.attr and h.attr[MUST_COMPILE].b for h in holders):
        faults.append("it asks for XLA compilation")
    for name, signature in meta_graph.signature_def.items():
        if name.startswith("__"):
            continue  # the initialiser
        for key, tensor in [*signature.inputs.items(), *signature.outputs.items()]:
            sizes = [dimension.size for dimension in tensor.tensor_shape.dim]
            if not tensor.name or sizes[:1] != [-1] or -1 in sizes[1:]:
                faults.append(f"{key} of {name} has shape {sizes}, which the server cannot batch")
    return faults


def _waiting_ops(nodes: list[Any], functions: dict[str, Any]) -> list[str]:
    """The ops under a single-threaded call that would wait for another thread."""
    pending = [node.op for node in nodes if EXECUTOR in node.attr]
    found = set()
    while pending:
        for node in functions[pending.pop()].node_def:
            called = [function.name for function in named_functions(node)]
            if node.op.endswith("While"):
                pending += called
            elif called or node.op in functions:
                found.add(node.op)
    return sorted(found)


def verify(bundle: Path, options: EngineOptions) -> None:
    faults = graph_faults(read_meta_graph(bundle), options.portable, options.precision)
    if not faults:
        with closing(BundleSession(bundle)) as session:
            faults = [fault for name in INPUTS for fault in _call_faults(session, name, options)]
    if faults:
        raise ModelError(f"the bundle failed its checks: {'; '.join(faults)}")


def _call_faults(session: BundleSession, name: str, options: EngineOptions) -> Iterator[str]:
    for inputs in sample_requests(name, options.beam)[:2]:  # the last is long
        outputs = session.call(name, inputs)
        if any(len(rows) != len(inputs["text"]) for rows in outputs.values()):
            yield f"{name} does not give one result for each row"
        if not {status.decode() for status in outputs["status"]} <= {OK, TRUNCATED}:
            yield f"{name} refuses ordinary text"
