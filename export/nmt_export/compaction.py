"""Making a saved graph quick to load, and to run for the first time.

TensorFlow treats every traced call as a graph that may span devices: at its first run it copies
the functions below it, puts them through a dozen passes, and makes kernels that no other call can
use. A plain call or a branch does none of that, so equal functions can share their kernels.
"""

import functools
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework.attr_value_pb2 import NameAttrList
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

from nmt_export.pruning import keep_attributes, prune
from nmt_model.runtime.private import (
    EXECUTOR,
    LOWERED,
    OUTPUT_SHAPES,
    QUANTIZED_PRODUCT,
    write_fingerprint,
)

_CPU = "/device:CPU:0"


def compact(bundle: Path) -> None:
    path = bundle / "saved_model.pb"
    saved = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    _Library(saved.meta_graphs[0]).compact()
    path.write_bytes(saved.SerializeToString(deterministic=True))
    write_fingerprint(bundle)


def copy_without_lowering(traced: tf.types.experimental.ConcreteFunction) -> str:
    """Add a copy of `traced` whose loops and branches stay single ops, and give its name.

    Under a batch, the optimiser would lower a loop and then inline it, which leaves a graph with
    "inputs from different frames". The calls that hold the network are never lowered, and so
    are not copied.
    """
    functions = [traced.function_def, *traced.graph.as_graph_def().library.function]
    library = {function.signature.name: function for function in functions}
    copies = tf.compat.v1.GraphDef()

    @functools.cache
    def copy(name: str) -> str:
        function = copies.library.function.add()
        function.CopyFrom(library[name])
        function.signature.name = f"{name}_merged"
        for node in function.node_def:
            node.attr.pop(LOWERED, None)
            if not _executor(node):
                for called in named_functions(node):
                    called.name = copy(called.name)
        return function.signature.name

    name = copy(traced.function_def.signature.name)
    tf.graph_util.import_graph_def(copies)
    return name


def named_functions(node: NodeDef) -> Iterator[NameAttrList]:
    """Those in its attributes, such as a loop's body."""
    for value in node.attr.values():
        yield from [value.func] if value.HasField("func") else value.list.func


def _runs_side_by_side(node: NodeDef) -> bool:
    is_lowered_loop = node.op.endswith("While") and LOWERED in node.attr
    return is_lowered_loop and node.attr["parallel_iterations"].i > 1


class _Library:
    def __init__(self, meta_graph: meta_graph_pb2.MetaGraphDef) -> None:
        self._meta_graph, self._functions = meta_graph, meta_graph.graph_def.library.function
        self._by_name = {function.signature.name: function for function in self._functions}
        self._visited: set[str] = set()
        self._shared_names: dict[str, str] = {}
        self._name_of_content: dict[bytes, str] = {}

    def compact(self) -> None:
        outputs = {
            tensor.name.partition(":")[0]
            for name, signature in self._meta_graph.signature_def.items()
            if not name.startswith("__")
            for tensor in signature.outputs.values()
        }
        nodes = self._meta_graph.graph_def.node
        for node in [node for node in nodes if node.name in outputs]:
            self._compact_below(node)
            if self._is_needless_call(node):
                nodes.append(_as_only_branch(node, port=""))
        for index, function in reversed(list(enumerate(self._functions))):
            name = function.signature.name
            if self._shared_names.get(name, name) != name:
                del self._functions[index]

    def _compact_below(self, node: NodeDef) -> None:
        node.device = _CPU
        if not _runs_side_by_side(node):
            node.attr.pop(LOWERED, None)
        for called in named_functions(node):
            if _executor(node):
                called.name = self._shared(called.name)
            elif called.name not in self._visited:
                self._visited.add(called.name)
                self._simplify_calls(self._by_name[called.name])

    def _is_needless_call(self, node: NodeDef) -> bool:
        """A traced call is needed only to lower a loop, so that its turns can overlap."""
        return node.op.endswith("PartitionedCall") and not any(
            map(_runs_side_by_side, self._by_name[node.attr["f"].func.name].node_def)
        )

    def _simplify_calls(self, function: FunctionDef) -> None:
        renamed: dict[str, str] = {}
        for node in function.node_def:
            self._compact_below(node)
        for node in list(filter(self._is_needless_call, function.node_def)):
            if _executor(node):
                renamed |= _as_plain_call(node, self._by_name[node.attr["f"].func.name])
            else:
                function.node_def.append(_as_only_branch(node, port=":output:0"))
        for node in function.node_def:
            node.input[:] = [renamed.get(source, source) for source in node.input]
        function.ret.update({key: renamed.get(old, old) for key, old in function.ret.items()})

    def _shared(self, name: str, counts_for_nothing: bool = False) -> str:
        """Prunes a function that runs on one thread, and names the first that is equal to it."""
        if name not in self._shared_names:
            function = self._by_name[name]
            for node in function.node_def:
                if node.op.endswith("While"):
                    condition, body = node.attr["cond"].func, node.attr["body"].func
                    condition.name = self._shared(condition.name)
                    body.name = self._shared(body.name, not self._reads_counter(condition.name))
            prune(function, counts_for_nothing)
            function.signature.name = ""
            content = function.SerializeToString(deterministic=True)
            function.signature.name = name
            if any(node.op == QUANTIZED_PRODUCT for node in function.node_def):
                content += name.encode()  # its kernels keep the first weights that they are given
            self._shared_names[name] = self._name_of_content.setdefault(content, name)
        return self._shared_names[name]

    def _reads_counter(self, name: str) -> bool:
        function = self._by_name[name]
        return any(function.signature.input_arg[0].name in node.input for node in function.node_def)


def _executor(node: NodeDef) -> bytes:
    return node.attr["executor_type"].s if "executor_type" in node.attr else b""


def _as_plain_call(node: NodeDef, function: FunctionDef) -> dict[str, str]:
    """Returns the new names of its outputs."""
    node.op, node.attr[EXECUTOR].s = function.signature.name, _executor(node)
    keep_attributes(node, OUTPUT_SHAPES, EXECUTOR)
    return {
        f"{node.name}:output:{index}": f"{node.name}:{output.name}:0"
        for index, output in enumerate(function.signature.output_arg)
    }


def _as_only_branch(node: NodeDef, port: str) -> NodeDef:
    """Python cannot load one plain call inside another. Returns the node of the branch's index."""
    index = NodeDef(name=f"{node.name}/branch", op="Const", device=_CPU)
    index.attr["dtype"].type = tf.int32.as_datatype_enum
    index.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(0))
    node.op = "Case" if node.op.startswith("Stateful") else "StatelessCase"
    node.input.insert(0, index.name + port)
    node.attr["branches"].list.func.append(node.attr["f"].func)
    node.attr["output_shapes"].list.SetInParent()
    keep_attributes(node, OUTPUT_SHAPES, "Tin", "Tout", "branches", "output_shapes")
    return index
