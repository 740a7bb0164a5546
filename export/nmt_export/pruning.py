"""Taking out of a function what tracing leaves in: copies, repeats, dead ops, names and notes."""

from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef

from nmt_model.runtime.private import KERNEL_LABEL, NOT_INLINED, OUTPUT_SHAPES

# Waiting for one of these is waiting for nothing.
_IDLE = ("NoOp", "Identity", "Const")


def keep_attributes(holder: NodeDef | FunctionDef | FunctionDef.ArgAttrs, *kept: str) -> None:
    for key in set(holder.attr) - set(kept):
        del holder.attr[key]


def prune(function: FunctionDef, counts_for_nothing: bool = False) -> None:
    """Equal computations come out as equal messages.

    The first value of a loop's body counts its turns, which is for nothing unless they are capped.
    """
    signature = function.signature
    results = [function.ret[output.name] for output in signature.output_arg]
    if counts_for_nothing:
        results[0] = signature.input_arg[0].name
    graph = _Rebuilt(function)
    results = [graph.tensor(result) for result in results]
    checks = list(dict.fromkeys(map(graph.node, sorted(graph.effects))))

    for field in ("node_def", "ret", "control_ret"):
        function.ClearField(field)
    keep_attributes(function, *NOT_INLINED)
    for notes in function.arg_attr.values():
        keep_attributes(notes, OUTPUT_SHAPES)  # without ranks, the optimiser fills the log
    function.node_def.extend(graph.nodes)
    for argument in signature.input_arg:
        argument.name = graph.arguments[argument.name]
    for number, (output, result) in enumerate(zip(signature.output_arg, results, strict=True)):
        output.name = f"out{number}"
        function.ret[output.name] = result
    signature.control_output[:] = checks
    function.control_ret.update(zip(checks, checks, strict=True))


class _Rebuilt:
    """The nodes that have been asked for so far, each after those that it needs."""

    def __init__(self, function: FunctionDef) -> None:
        inputs = function.signature.input_arg
        self.arguments = {argument.name: f"in{number}" for number, argument in enumerate(inputs)}
        self.nodes: list[NodeDef] = []
        self._old = {node.name: node for node in function.node_def}
        # A NoOp only makes the function's results wait for these.
        self.effects = {n for n in function.control_ret.values() if self._old[n].op != "NoOp"}
        self._names: dict[str, str] = {}
        self._name_of_content: dict[bytes, str] = {}

    def tensor(self, name: str) -> str:
        if name in self.arguments:
            return self.arguments[name]
        owner, _, port = name.partition(":")
        if self._is_copy(old := self._old[owner]):
            return self.tensor(old.input[0])
        return f"{self.node(owner)}:{port}"

    def node(self, name: str) -> str:
        # Without recursion, since a deep network is a chain of thousands.
        pending = [name]
        while pending:
            old = self._old[pending[-1]]
            owners = (source.lstrip("^").partition(":")[0] for source in self._inputs(old))
            if missing := [o for o in owners if o in self._old and o not in self._names]:
                pending += missing
            elif pending.pop() not in self._names:
                self._names[old.name] = "" if self._is_copy(old) else self._add(old)
        return self._names[name]

    def _is_copy(self, old: NodeDef) -> bool:
        return old.op == "Identity" and len(self._inputs(old)) == 1

    def _inputs(self, old: NodeDef) -> list[str]:
        return [s for s in old.input if s[0] != "^" or self._old[s[1:]].op not in _IDLE]

    def _add(self, old: NodeDef) -> str:
        inputs = [
            f"^{self._names[source[1:]]}" if source[0] == "^" else self.tensor(source)
            for source in self._inputs(old)
        ]
        attributes = {key: value for key, value in old.attr.items() if _is_needed(key)}
        node = NodeDef(op=old.op, input=inputs, attr=attributes)
        content = node.SerializeToString(deterministic=True)
        if old.name in self.effects:  # each of these has to happen
            content += old.name.encode()
        if content not in self._name_of_content:
            self._name_of_content[content] = node.name = f"n{len(self.nodes)}"
            self.nodes.append(node)
        return self._name_of_content[content]


def _is_needed(attribute: str) -> bool:
    """Private attributes are notes for tracing and for the optimiser, but for a kernel's label."""
    return not attribute.startswith("_") or attribute == KERNEL_LABEL
