"""A net as a batched ONNX graph of standard operators."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError, check_choice, require
from polycarve.export.lowering import lower
from polycarve.export.onnx.answers import write_answers
from polycarve.export.onnx.graph import Graph, Tensor
from polycarve.export.onnx.inputs import columns, matrix
from polycarve.model.net import PolytopeNet, as_net


def all_outputs(net: PolytopeNet) -> tuple[str, ...]:
    """Return the names of the outputs that a net's graph can have."""
    if net.is_regressor:
        return "value", "rule"
    return "label", "probabilities", "rule", "index", "score"


def to_onnx(
    model: Any,
    *,
    inputs: Literal["matrix", "columns"] = "matrix",
    outputs: Sequence[str] | None = None,
) -> Any:
    """Write a model as an ONNX graph.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    inputs : {"matrix", "columns"}
        "matrix" takes `X`, doubles of shape (rows, columns): NaN for missing, and a level's
        position, or -1 if unseen. "columns" takes one input of shape (rows,) for each used
        column, under its name: text for a category of text, with "" for missing, else doubles.
    outputs : sequence of {"label", "probabilities", "rule", "index", "score", "value"}
        The first four are as `predict`, `predict_proba`, `apply` and `predict_index` give them,
        and the first three are the default. "score" is the positive class's points less the
        other's, or each of many classes' points. A regressor has "value" and "rule".

    Returns
    -------
    onnx.ModelProto
        Its metadata lists the columns, their levels and the classes.

    Examples
    --------
    >>> import numpy as np, onnxruntime, polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> session = onnxruntime.InferenceSession(polycarve.to_onnx(net).SerializeToString())
    >>> session.run(["label"], {"X": np.array([[31.0], [30.0]])})[0].tolist()
    ['hot', 'fine']
    """
    net = as_net(model)
    outputs = all_outputs(net)[:3] if outputs is None else outputs
    wanted = list(dict.fromkeys([outputs] if isinstance(outputs, str) else outputs))
    check_choice("form of ONNX input", inputs, ("matrix", "columns"))
    for word in wanted or [""]:
        check_choice("ONNX output", word, all_outputs(net))
    if not net.columns:
        raise PolycarveError("The model has no columns, so a graph would have no input.")
    graph = Graph(require("onnx", "onnx"), net)
    cells, position = matrix(graph) if inputs == "matrix" else columns(graph, wanted)
    results = write_answers(graph, lower(net), cells, position)
    if "label" in wanted:
        labels = _labels(net)
        label = graph.node("Gather", labels, results["index"].name)
        results["label"] = Tensor(label, labels.dtype, ["rows"])
    return graph.finish({word: results[word] for word in wanted})


def _labels(net: PolytopeNet) -> np.ndarray:
    labels = net.classes_
    if labels.dtype.kind == "O" and not all(isinstance(label, str) for label in labels):
        raise PolycarveError(
            "The classes fit no one type of tensor. Ask for the output 'index' instead of 'label'."
        )
    return labels
