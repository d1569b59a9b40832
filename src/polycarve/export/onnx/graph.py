"""An ONNX graph under construction. Tensors are known by their names, and hold a line for each
column, sum or rule, with the rows along the last axis."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from polycarve import __version__
from polycarve.export.identifiers import free_prefix
from polycarve.model.parts import Structure

_OPSET, _ML_OPSET, _IR_VERSION = 13, 2, 7  # old versions, so that old runtimes read them
_RULES_A_PRODUCT = 32


class Tensor(NamedTuple):
    """An output of the graph."""

    name: str
    dtype: Any
    shape: list[Any]


class Chain(NamedTuple):
    """A sum: a constant, and then pairs of a weight and the line that it multiplies."""

    constant: float
    products: Sequence[tuple[float, int]]


def column_of(numbers: Sequence[float]) -> np.ndarray:
    """Return a constant for each line, shape (lines, 1)."""
    return np.array(numbers, np.float64)[:, None]


class Graph:
    """The operators, inputs and constants so far."""

    def __init__(self, onnx: Any, net: Structure) -> None:
        self.onnx, self.net = onnx, net
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.constants: list[Any] = []
        self.prefix = free_prefix("_", [column.name for column in net.columns])

    def node(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """Add an operator, and return its result. Operands other than names are constants."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                name = f"{self.prefix}c{len(self.constants)}"
                self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(operand), name))
            names.append(operand if isinstance(operand, str) else name)
        result = f"{self.prefix}t{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.node("Cast", tensor, to=self._code(dtype))

    def _code(self, dtype: Any) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def _declare(self, name: str, dtype: Any, shape: list[Any]) -> Any:
        return self.onnx.helper.make_tensor_value_info(name, self._code(dtype), shape)

    def add_input(self, name: str, dtype: Any, shape: list[Any]) -> str:
        self.inputs.append(self._declare(name, dtype, shape))
        return name

    def stack(self, parts: Sequence[str]) -> str:
        return parts[0] if len(parts) == 1 else self.node("Concat", *parts, axis=0)

    def lines(self, tensor: str, picks: Sequence[int]) -> str:
        return self.node("Gather", tensor, np.array(picks, np.int64))

    def by_line(self, kind: str, tensor: str, numbers: Sequence[float]) -> str:
        """Apply "Add" or "Mul" with a constant for each line."""
        neutral = 1.0 if kind == "Mul" else 0.0
        if all(number == neutral for number in numbers):
            return tensor
        if len(numbers) == 1 and abs(numbers[0] - neutral) < 1e-6:
            # onnxruntime drops the operator if its one constant is neutral as a float32.
            return self.lines(self.node(kind, tensor, column_of([*numbers, *numbers])), [0])
        return self.node(kind, tensor, column_of(numbers))

    def sums(self, tensor: str, chains: Sequence[Chain]) -> str:
        """Return each sum, a line each, as `Mul` and `Add`: `MatMul` would choose its own order."""
        groups = defaultdict(list)
        for k, chain in enumerate(chains):  # sums of like length share their operators
            groups[math.ceil(2 * math.log2(len(chain.products) or 1))].append(k)
        parts = [self._like_sums(tensor, [chains[k] for k in group]) for group in groups.values()]
        order = np.argsort([k for group in groups.values() for k in group]).tolist()
        return self.stack(parts) if order == sorted(order) else self.lines(self.stack(parts), order)

    def _like_sums(self, tensor: str, chains: Sequence[Chain]) -> str:
        total = ""
        for step in range(max(len(chain.products) for chain in chains) or 1):
            # A sum that has run out of products adds zero, which changes nothing.
            pairs = [own[step] if step < len(own) else (0.0, 0) for _, own in chains]
            weights, picks = zip(*pairs, strict=True)
            is_shared = len(set(picks)) == 1 and set(weights) != {1}
            lines = self.lines(tensor, picks[:1] if is_shared else picks)
            product = self.by_line("Mul", lines, weights)
            if total:
                total = self.node("Add", total, product)
            else:
                total = self.by_line("Add", product, [chain.constant for chain in chains])
        return total

    def affine(self, A: np.ndarray, tensor: str, b: np.ndarray, dtype: type) -> str:
        """Return `A @ tensor + b`, for sums that are exact in any order. `b` has shape (lines, 1).

        A few lines at a time read few of the tensor's, so the cost stays linear.
        """
        if len(A) <= 2 * _RULES_A_PRODUCT:
            return self.node("Gemm", A.astype(dtype), self.cast(tensor, dtype), b.astype(dtype))
        parts = []
        for at in range(0, len(A), _RULES_A_PRODUCT):
            some = slice(at, at + _RULES_A_PRODUCT)
            weights: np.ndarray = A[some].astype(dtype)
            picks = np.flatnonzero(weights.any(axis=0)).tolist() or [0]
            read = self.cast(self.lines(tensor, picks), dtype)
            parts.append(self.node("Gemm", weights[:, picks], read, b[some].astype(dtype)))
        return self.stack(parts)

    def finish(self, results: dict[str, Tensor]) -> Any:
        """Name the outputs, and drop what they do not need."""
        helper, net = self.onnx.helper, self.net
        names = {tensor: name for name, (tensor, _, _) in results.items()}
        needed, nodes = set(names), []
        for node in reversed(self.nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                node.output[0] = names.get(node.output[0], node.output[0])
                node.input[:] = [names.get(name, name) for name in node.input]
                nodes.append(node)
        outputs = [self._declare(name, *result[1:]) for name, result in results.items()]
        constants = [constant for constant in self.constants if constant.name in needed]
        graph = helper.make_graph(nodes[::-1], "polycarve", self.inputs, outputs, constants)
        versions = {"": _OPSET} | {node.domain: _ML_OPSET for node in nodes if node.domain}
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid(*pair) for pair in versions.items()],
            ir_version=_IR_VERSION,
            producer_name="polycarve",
            producer_version=__version__,
        )
        metadata = {
            "columns": [column.name for column in net.columns],
            "levels": {column.name: column.levels for column in net.columns if column.levels},
            "classes": net.classes,
        }
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        return model
