"""Runs an exported graph in onnxruntime."""

from typing import Any, Literal

import numpy as np

from polycarve.errors import require
from polycarve.export.comparison import Answers, Check, compare, rows_to_check
from polycarve.export.onnx.inputs import takes_text
from polycarve.export.onnx.writing import all_outputs, to_onnx
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net
from polycarve.tables.encode import encode_labels, unseen_level

_BATCH = 4096


def _feed(graph: Any, net: PolytopeNet, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return encoded rows, of shape (rows, columns), as the inputs of a graph from `to_onnx`."""
    if len(graph.graph.input[0].type.tensor_type.shape.dim) == 2:
        return {"X": np.ascontiguousarray(rows)}
    inputs, wanted = {}, {entry.name for entry in graph.graph.input}
    for column, cells in zip(net.columns, rows.T, strict=True):
        if column.levels:
            # Counted from the end, -1 is an unseen level and -2 a missing one.
            table = np.array([*map(str, column.levels), "", unseen_level(column)], object)
            if not takes_text(column):
                table = np.array([*column.levels, np.nan, np.inf], np.float64)
            cells = table[np.nan_to_num(cells, nan=-2).astype(np.intp)]
        if column.name in wanted:
            inputs[column.name] = cells
    return inputs


def check_onnx(model: Any, X: Any, inputs: Literal["matrix", "columns"] = "matrix") -> Check:
    """Pass `to_onnx` through the checker, and run it on `X` in onnxruntime."""
    net = as_net(model)
    rows, names = rows_to_check(net, X), all_outputs(net)
    graph = to_onnx(net, inputs=inputs, outputs=names)
    require("onnx", "onnx").checker.check_model(graph, full_check=True)
    runtime = require("onnxruntime", "onnx")
    content = graph.SerializeToString()
    session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
    given = _feed(graph, net, rows)
    batches = [
        session.run(None, {name: cells[at : at + _BATCH] for name, cells in given.items()})
        for at in range(0, len(rows), _BATCH)
    ]
    found = dict(zip(names, map(np.concatenate, zip(*batches, strict=True)), strict=True))
    label = None if net.is_regressor else encode_labels(net.classes, found["label"])
    engine, score = f"onnxruntime {runtime.__version__}", found.get("score", found.get("value"))
    answers = Answers(engine, label, found["rule"], found.get("probabilities"), score=score)
    return compare(net, rows, answers)


def _write(net: PolytopeNet, inputs: Any = "matrix", output: str | None = None) -> bytes:
    outputs = {"all": all_outputs(net), "probability": ["probabilities"]}.get(output or "", output)
    return to_onnx(net, inputs=inputs, outputs=outputs).SerializeToString()


def _check(net: PolytopeNet, X: Any, inputs: Any = "matrix", output: str | None = None) -> Check:
    return check_onnx(net, X, inputs)  # on every output, whichever is written


TARGET = Target(_write, _check, options=("inputs", "output"))
